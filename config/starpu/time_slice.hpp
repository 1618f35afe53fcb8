// How long Linux lets a thread run at a stretch. A thread with a shorter slice gets no more of its core, but sooner.
#pragma once

#include <sys/types.h>

#include <chrono>

namespace startile::detail {

/// Zero where the kernel has no slices to choose from, as before Linux 6.12. Thread 0 is the caller.
std::chrono::nanoseconds time_slice(pid_t thread);

/// For the calling thread, which keeps its policy and niceness. A hint: the kernel may ignore or refuse it.
void ask_for_time_slice(std::chrono::nanoseconds slice);

}  // namespace startile::detail
