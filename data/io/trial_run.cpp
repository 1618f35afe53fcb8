#include "data/io/trial_run.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>

namespace startile::detail {
namespace {

template <class Resource>
void lower_limit(Resource resource, double most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_max = limit.rlim_cur = std::min(limit.rlim_cur, static_cast<rlim_t>(std::min(most, 0x1p62)));
  setrlimit(resource, &limit);
}

/// Writes "+" to `answer`, or "-" and an error. A crash prints nothing, and leaves no core file.
[[noreturn]] void run_as_trial(int answer, double seconds, double bytes, const std::function<void()>& step) {
  std::string outcome = "+";
  try {
    for (const int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) static_cast<void>(std::signal(crash, SIG_DFL));
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_CPU, seconds);
    if (double pages = 0; std::ifstream("/proc/self/statm") >> pages)
      lower_limit(RLIMIT_AS, pages * getpagesize() + bytes);
    step();
  } catch (const std::exception& error) {
    outcome = std::string("-").append(error.what());
  }
  _exit(write(answer, outcome.data(), outcome.size()) < 0 ? 1 : 0);
}

}  // namespace

// The outcome comes through a pipe, since a program that ignores SIGCHLD gets no exit status.
std::optional<std::string> trial_run(double seconds, double bytes, const std::function<void()>& step) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const pid_t child = fork();
  if (child == 0) run_as_trial(ends[1], seconds, bytes, step);
  close(ends[1]);
  std::string outcome;
  std::array<char, 4096> piece{};
  for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
    count = read(ends[0], piece.data(), piece.size());
    if (count > 0) outcome.append(piece.data(), count);
  }
  close(ends[0]);
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (child < 0 || outcome == "+") return std::nullopt;
  return outcome.erase(0, 1);
}

}  // namespace startile::detail
