#include "config/trace/tracing.hpp"

#include <fcntl.h>
#include <starpu.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>
#include <stdexcept>
#include <utility>

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"

namespace startile::detail {
namespace {

bool keeps_lost_trace = false;
std::string lost_trace;

/// The folder to record into, or nothing.
std::string chosen_trace_folder(const std::string& wish) {
  const std::string enabled = environment("STARPU_FXT_TRACE").value_or(wish.empty() ? "0" : "1");
  if (enabled != "0" && enabled != "1") refuse("STARPU_FXT_TRACE must be 0 or 1, not {}", quote(enabled));
  if (enabled == "0") return {};
  return environment("STARPU_FXT_PREFIX").value_or(wish.empty() ? "/tmp" : wish);
}

/// StarPU aligns the ranks' clocks with barriers on MPI_COMM_WORLD, which would hang without any one of its ranks.
void require_all_ranks(const Communicator& world, bool records) {
  const int first_without = world.min(records ? world.size() : world.rank());
  if (first_without < world.size()) {
    refuse("rank {} would record a trace, but not rank {}; give all ranks --trace, or pass STARPU_FXT_TRACE to all",
           world.min(records ? world.rank() : world.size()), first_without);
  }
  int likeness = MPI_UNEQUAL;
  MPI_Comm_compare(world.get(), MPI_COMM_WORLD, &likeness);
  if (likeness != MPI_CONGRUENT) refuse("StarPU can trace only a Runtime on all of MPI_COMM_WORLD, in its order");
}

/// StarPU learns only at the end that it cannot write. The empty file also stands for a run that never got there.
void create_trace_file(const std::filesystem::path& file) {
  constexpr std::size_t longest_name = 63;  // StarPU would cut them short
  constexpr std::size_t longest_path = 1023;
  if (file.filename().native().size() > longest_name || file.native().size() > longest_path) {
    refuse("{}: the path is too long for StarPU's traces", file.string());
  }
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  if (error) refuse("{}: cannot record a trace there: {}", file.parent_path().string(), error.message());
  unlink(file.c_str());
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) refuse("{}: cannot record a trace there: {}", file.string(), std::strerror(errno));
  close(descriptor);
}

/// Tools that take every file of a folder would mix an earlier run's further ranks into this one.
void remove_further_ranks(const std::filesystem::path& folder, const std::string& stem, int ranks) {
  for (const TraceFile& file : trace_files_in(folder)) {
    if (file.stem == stem && file.rank >= ranks) unlink(file.path.c_str());
  }
}

/// FxT takes a new name as a wish to rename the last file that this process wrote, so it is given an empty one.
void name_next_recording(const std::filesystem::path& file, [[maybe_unused]] int rank) {
  static std::string last;
  const std::string shelter = last + ".kept";
  const bool sheltered = !last.empty() && std::rename(last.c_str(), shelter.c_str()) == 0;
  if (sheltered) std::ofstream(last).close();
#ifdef STARPU_USE_FXT
  starpu_profiling_set_id(rank);
#endif
  if (sheltered && std::rename(shelter.c_str(), last.c_str()) != 0) tell("warning: an earlier trace is now " + shelter);
  last = file;
}

starpu_codelet* receipt_codelet() {
  static starpu_codelet codelet = [] {
    starpu_codelet made{};
    starpu_codelet_init(&made);
    made.where = STARPU_NOWHERE;
    made.nbuffers = 1;
    made.modes[0] = STARPU_R;
    return made;
  }();
  return &codelet;
}

std::string memory_kinds() {
  std::string kinds;
  for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
    const starpu_node_kind kind = starpu_node_get_kind(node);
    kinds += node == 0 ? "" : " ";
    kinds += kind == STARPU_CUDA_RAM ? "CUDA" : kind == STARPU_DISK_RAM ? "disk" : "RAM";
  }
  return kinds;
}

}  // namespace

Tracing::Tracing(const std::string& folder, const Communicator& world) {
  std::string chosen;
  world.together([&] { chosen = chosen_trace_folder(folder); });
  if (world.rank() == 0 && !folder.empty() && chosen != folder) {
    tell(chosen.empty() ? "warning: no trace is recorded, because STARPU_FXT_TRACE is 0"
                        : fmt::format("warning: the trace goes to {}, because STARPU_FXT_PREFIX says so", chosen));
  }
  if (!world.any(!chosen.empty())) return;
  require_fxt();
  require_all_ranks(world, !chosen.empty());
  const std::string stem = world.broadcast(trace_stem());
  world.together([&] {
    file_ = trace_file(std::filesystem::absolute(chosen), stem, world.rank());
    create_trace_file(file_);
    remove_further_ranks(file_.parent_path(), stem, world.size());
  });
  variables_.set_default("STARPU_FXT_TRACE", "1");
  variables_.set_default("STARPU_FXT_PREFIX", file_.parent_path());
  variables_.set_default("STARPU_FXT_SUFFIX", stem);
  name_next_recording(file_, world.rank());
  seal_.run = world.max(Index{std::random_device()()});
  seal_.rank = world.rank();
  seal_.ranks = world.size();
  current_ = this;
}

Tracing::~Tracing() {
  if (current_ != this) return;
  current_ = nullptr;
  if (!sealed_) return;
  try {
    read_seal(file_);
  } catch (const Error&) {
    lost_trace = file_.string() + ": cannot write the whole trace (is the disk full?)";
    if (!keeps_lost_trace) tell("warning: " + std::exchange(lost_trace, {}));
  }
}

void Tracing::keep_losses() { keeps_lost_trace = true; }

void Tracing::throw_loss() {
  keeps_lost_trace = false;
  if (!lost_trace.empty()) throw SystemError(std::exchange(lost_trace, {}));
}

std::string Tracing::folder() { return is_on() ? current_->file_.parent_path() : ""; }

// The name stays the codelet's: ViTE and StarVZ colour by name, and the converter slows down with each distinct one.
void Tracing::add_label(starpu_task& task, int operand, Index i, Index j) {
  if (task.nbuffers > most_tiles) {
    throw std::logic_error(fmt::format("{} has too many tiles for a trace; submit its parts instead", task.name));
  }
  task.tag_id = tag_of_tile({i, j});
  std::array place{static_cast<int>(i), static_cast<int>(j)};
  starpu_data_set_coordinates_array(STARPU_TASK_GET_HANDLES(&task)[operand], place.size(), place.data());
  ++seal_.tasks;
}

// When a message arrives before its receive is ready, StarPU records no link between the two. An empty task that reads
// the tile restores it: its line number is the message's tag, and it depends on the receive.
void Tracing::add_receipt(_starpu_data_state* handle, Index tag) {
  starpu_task* task = starpu_task_create();
  task->cl = receipt_codelet();
  task->handles[0] = handle;
  task->name = task->file = receipt_name;
  task->line = static_cast<int>(tag);
  // The parentheses keep out the macro of that name, which would set the file and line to this place.
  if ((starpu_task_submit)(task) != 0) throw std::logic_error("StarPU refused an empty task");
  ++seal_.messages;
}

void Tracing::begin(const std::string& scheduler, Index memory) {
  if (current_ != this) return;
  Timeline::start();
  constexpr int most_arguments = 200;
  std::ifstream command("/proc/self/cmdline");
  std::string argument;
  for (int k = 0; k < most_arguments && std::getline(command, argument, '\0'); ++k)
    Timeline::note_in_hex("argument", argument);
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  Timeline::note_in_hex("host", host.data());
  Timeline::note_in_hex("scheduler", scheduler);
  Timeline::note(fmt::format("memory {}", memory));
}

void Tracing::seal() {
  if (current_ != this) return;
  Timeline::note("end");
  if (last_notes_ != nullptr) last_notes_();
  Timeline::stop();
  seal_.cuda_workers = starpu_cuda_worker_get_count();
  seal_.cpu_workers = starpu_cpu_worker_get_count();
  seal_.memories = memory_kinds();
  starpu_fxt_trace_user_meta_string(text_of(seal_).c_str());
  sealed_ = true;
}

TracedIteration::TracedIteration() {
  if (Tracing::is_on()) starpu_iteration_push(0);
}

TracedIteration::~TracedIteration() {
  if (!Tracing::is_on()) return;
  // StarPU 1.4 leaves the number in place on a pop, so it is first replaced by -1, which means none.
  starpu_iteration_pop();
  starpu_iteration_push(-1);
  starpu_iteration_pop();
}

void TracedIteration::next() {
  if (!Tracing::is_on()) return;
  starpu_iteration_pop();
  starpu_iteration_push(++number_);
}

}  // namespace startile::detail
