#include "data/trace/converter.hpp"

#include <fcntl.h>
#include <starpu.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <set>

#include "config/message.hpp"
#include "config/runtime/partial_files.hpp"
#include "data/trace/reader.hpp"
#include "data/trace/whole_file.hpp"

namespace startile::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::array kept_files{"paje.trace", "dag.dot", "tasks.rec", "comms.rec", "data.rec", "ranks.rec"};

/// The FxT files of one run, by rank.
struct Recording {
  std::vector<std::string> files;
  std::vector<TraceSeal> seals;
  std::uintmax_t bytes = 0;
};

/// This user's, or else the only one.
std::string stem_among(const fs::path& folder, const std::vector<TraceFile>& files) {
  std::set<std::string> stems;
  for (const TraceFile& file : files) stems.insert(file.stem);
  if (stems.contains(trace_stem())) return trace_stem();
  if (stems.size() > 1) {
    refuse("{}: there are several traces; set STARPU_FXT_SUFFIX to one of {}", folder.string(),
           format_list({stems.begin(), stems.end()}));
  }
  return *stems.begin();
}

Recording whole_recording(const fs::path& folder, const std::string& stem) {
  Recording recording;
  for (Index rank = 0; rank == 0 || rank < recording.seals.front().ranks; ++rank) {
    const fs::path file = trace_file(folder, stem, rank);
    if (std::error_code error; !fs::exists(file, error)) {
      refuse("{}: rank {}'s file is missing; copy the files of all ranks into one folder", file.string(), rank);
    }
    const TraceSeal seal = recording.seals.emplace_back(read_seal(file));
    if (seal.run != recording.seals.front().run || seal.rank != rank) {
      refuse("{}: the file is of another run or rank than its name says; record the trace again", file.string());
    }
    if (seal.ranks > STARPU_FXT_MAX_FILES) {
      refuse(
          "{}: the trace has {} ranks, and this StarPU converts at most {}; configure it with --enable-fxt-max-files",
          folder.string(), seal.ranks, STARPU_FXT_MAX_FILES);
    }
    recording.files.push_back(fs::absolute(file));
    recording.bytes += fs::file_size(file);
  }
  return recording;
}

/// A locked folder beside the results, in which they grow until they are whole. The next conversion takes over what a
/// killed one leaves.
class Workshop {
 public:
  explicit Workshop(const fs::path& parent) : path_(parent / ".converting") {
    if (mkdir(path_.c_str(), S_IRWXU) == 0 || errno == EEXIST) {
      lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    if (lock_ < 0) refuse("{}: cannot write: {}; name another folder with -o", parent.string(), std::strerror(errno));
    struct stat status {};
    const bool is_locked = flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (is_locked || fstat(lock_, &status) != 0 || status.st_uid != geteuid()) {
      close(lock_);
      refuse("{}: another conversion is writing there; wait, or name another folder with -o", parent.string());
    }
    cleanup_.emplace([&] { return fs::absolute(path_); });
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    close(lock_);
  }

  [[nodiscard]] fs::path path() const { return path_; }

 private:
  fs::path path_;
  int lock_ = -1;
  std::optional<RemovedOnSignal> cleanup_;
};

/// What starpu_fxt_tool does, less the files that nothing here needs. It frees nothing, since the process ends next.
void call_converter([[maybe_unused]] std::vector<std::string> files) {
#ifdef STARPU_USE_FXT
  static starpu_fxt_options options;
  starpu_fxt_options_init(&options);
  for (std::string& file : files) options.filenames[options.ninputfiles++] = file.data();
  options.per_task_colour = 1;
  options.anim_path = options.states_path = options.papi_path = nullptr;
  options.activity_path = options.distrib_time_path = options.sched_tasks_path = nullptr;
  starpu_fxt_generate_trace(&options);
#endif
}

[[noreturn]] void become_converter(const Recording& recording, const fs::path& folder) {
  // A damaged file can send it round in circles. A sound one takes it a small part of this time.
  const rlim_t seconds = 10 + recording.bytes / 250'000;
  const rlimit time{seconds, seconds + 1};
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CPU, &time);
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));  // it checks none of its writes
  const int nothing = open("/dev/null", O_WRONLY);
  dup2(nothing, STDOUT_FILENO);
  dup2(nothing, STDERR_FILENO);
  if (chdir(folder.c_str()) != 0) _exit(1);  // it would cut a long path short
  call_converter(recording.files);
  _exit(0);
}

/// The converter aborts or crashes on what it does not expect, so it gets a process of its own.
void convert_in_child(const Recording& recording, const fs::path& source, const fs::path& target) {
  const pid_t child = fork();
  if (child < 0) fail("cannot start StarPU's converter: {}", std::strerror(errno));
  if (child == 0) become_converter(recording, target);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGXFSZ || signal == SIGKILL) fail("StarPU's converter was stopped: {}", strsignal(signal));
  refuse("{}: the trace is damaged, and StarPU's converter failed on it ({}); record it again", source.string(),
         signal != 0 ? strsignal(signal) : fmt::format("exit code {}", WEXITSTATUS(status)));
}

std::string ranks_file(const std::vector<TraceSeal>& seals) {
  std::string text;
  for (const TraceSeal& seal : seals) {
    text += fmt::format(
        "Rank: {}\nRanks: {}\nCudaWorkers: {}\nCpuWorkers: {}\nMemories: {}\nTasks: {}\nMessages: {}\n\n", seal.rank,
        seal.ranks, seal.cuda_workers, seal.cpu_workers, seal.memories, seal.tasks, seal.messages);
  }
  return text;
}

Trace read_conversion(const fs::path& source, const fs::path& converted) {
  try {
    return read_trace(converted);
  } catch (const InputError& error) {
    // The folder in the message is about to be removed.
    std::string_view cause = error.what();
    if (cause.starts_with(converted.native())) cause.remove_prefix(converted.native().size() + 1);
    refuse("{}: its conversion is unusable: {}", source.string(), cause);
  }
}

void create_output_folder(const fs::path& output) {
  std::error_code error;
  fs::create_directories(output, error);
  if (error) refuse("{}: cannot create the folder: {}", output.string(), error.message());
}

LoadedTrace convert_recording(const Recording& recording, const fs::path& source, const fs::path& output) {
  require_fxt();
  create_output_folder(output);
  const Workshop workshop(output);
  convert_in_child(recording, source, workshop.path());
  // This fails if the converter has filled the disk.
  write_whole_file(workshop.path() / "ranks.rec", ranks_file(recording.seals));
  LoadedTrace loaded{read_conversion(source, workshop.path()), {}};
  for (const char* name : kept_files) {
    std::error_code error;
    fs::rename(workshop.path() / name, output / name, error);
    if (error) refuse("{}: cannot write: {}", (output / name).string(), error.message());
    loaded.files.emplace_back(name);
  }
  return loaded;
}

}  // namespace

LoadedTrace load_trace(const fs::path& folder, const fs::path& output) {
  const std::vector<TraceFile> files = trace_files_in(folder);
  if (!files.empty()) return convert_recording(whole_recording(folder, stem_among(folder, files)), folder, output);
  if (std::error_code error; !fs::exists(folder / "ranks.rec", error)) {
    refuse("{0}: there is no trace in this folder; record one by adding --trace {0} to a command", folder.string());
  }
  LoadedTrace loaded{read_trace(folder), {}};
  create_output_folder(output);
  return loaded;
}

}  // namespace startile::detail
