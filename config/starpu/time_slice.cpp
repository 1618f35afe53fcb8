#include "config/starpu/time_slice.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <optional>

namespace startile::detail {
namespace {

/// The first version of the kernel's `sched_attr`, which glibc declares only from 2.41 on.
struct Scheduling {
  std::uint32_t size;
  std::uint32_t policy;
  std::uint64_t flags;
  std::int32_t niceness;
  std::uint32_t priority;
  std::uint64_t slice;
  std::uint64_t deadline;
  std::uint64_t period;
};

/// Nothing under another policy, where the fields mean other things.
std::optional<Scheduling> ordinary_scheduling(pid_t thread) {
  Scheduling found{};
  if (syscall(SYS_sched_getattr, thread, &found, sizeof(found), 0) != 0) return std::nullopt;
  return found.policy == SCHED_OTHER ? std::optional(found) : std::nullopt;
}

}  // namespace

std::chrono::nanoseconds time_slice(pid_t thread) {
  return std::chrono::nanoseconds(ordinary_scheduling(thread).value_or(Scheduling{}).slice);
}

void ask_for_time_slice(std::chrono::nanoseconds slice) {
  if (std::optional<Scheduling> wanted = ordinary_scheduling(0)) {
    wanted->slice = slice.count();
    syscall(SYS_sched_setattr, 0, &*wanted, 0);
  }
}

}  // namespace startile::detail
