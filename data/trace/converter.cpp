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

#include "config/message.hpp"
#include "config/runtime/partial_files.hpp"
#include "data/trace/whole_file.hpp"

namespace startile::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::array kept_files{"paje.trace", "dag.dot", "tasks.rec", "comms.rec", "data.rec", "ranks.rec"};

/// A locked folder beside the results, in which they grow until they are whole. The next conversion takes over what a
/// killed one leaves.
class StagingFolder {
 public:
  explicit StagingFolder(const fs::path& parent) : path_(parent / ".converting") {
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
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder() {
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
  std::vector<std::string> files;
  for (const std::string& file : recording.files) files.push_back(fs::absolute(file));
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
  call_converter(files);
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

void write_ranks(const std::vector<TraceSeal>& seals, const fs::path& path) {
  WholeFile file(path);
  for (const TraceSeal& seal : seals) {
    file.print("Rank: {}\nRanks: {}\nCudaWorkers: {}\nCpuWorkers: {}\nMemories: {}\nTasks: {}\nMessages: {}\n\n",
               seal.rank, seal.ranks, seal.cuda_workers, seal.cpu_workers, seal.memories, seal.tasks, seal.messages);
  }
  file.commit();
}

}  // namespace

Index most_ranks_to_convert() {
#ifdef STARPU_USE_FXT
  return STARPU_FXT_MAX_FILES;
#else
  return 0;
#endif
}

std::vector<std::string> convert_recording(const Recording& recording, const fs::path& output) {
  require_fxt();
  const fs::path source = fs::path(recording.files.front()).parent_path();
  if (std::ssize(recording.files) > most_ranks_to_convert()) {
    refuse("{}: the trace has {} ranks, and this StarPU converts at most {}; configure it with --enable-fxt-max-files",
           source.string(), recording.files.size(), most_ranks_to_convert());
  }
  const StagingFolder staging(output);
  convert_in_child(recording, source, staging.path());
  // This fails if the converter has filled the disk.
  write_ranks(recording.seals, staging.path() / "ranks.rec");
  for (const char* name : kept_files) {
    std::error_code error;
    fs::rename(staging.path() / name, output / name, error);
    if (error) refuse("{}: cannot write: {}", (output / name).string(), error.message());
  }
  return {kept_files.begin(), kept_files.end()};
}

void remove_conversion(const fs::path& output) {
  std::error_code ignored;
  if (!fs::exists(output / "ranks.rec", ignored)) return;  // then the files are another tool's
  for (const char* name : kept_files) fs::remove(output / name, ignored);
}

}  // namespace startile::detail
