// The stand-in GPU: a library that, when preloaded, answers CUDA's calls from main memory. It is for tests alone.
//
//   STAND_IN_GPUS         how many devices there are (default 1)
//   STAND_IN_MEMORY       the MiB of each (default 256)
//   STAND_IN_TAKEN        the MiB of each that other programs hold
//   STAND_IN_TAKEN_LATER  the MiB that they take once the first cuBLAS handle is made
//   STAND_IN_REPORT       a folder, in which each process leaves PID.json at its exit
//
// What would corrupt or crash a run on a card ends the process with a message and exit code 70.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>

namespace startile::stand_in {

[[noreturn]] void fault(const std::string& message);

int device_count();
std::size_t total_bytes();
std::size_t free_bytes(int device);
void let_others_take_more();

/// The calling thread's device, as CUDA keeps it.
int selected_device();
/// Whether the calling thread has made a call that needs a context.
bool has_context();
/// For such a call: the device gets its context, which on a card takes hundreds of MiB. Returns the device.
int use_device(int device = selected_device());
void reset_device();

/// The address is one that the host cannot read, and what stands behind it starts as NaN. Null if there is no room.
void* allocate_on_device(std::size_t bytes);
/// Returns false unless an allocation starts there.
bool free_on_device(void* address);
bool is_on_device(const void* address);
/// What stands behind a range of device addresses. It must lie within one live allocation, on `device` unless that
/// is negative.
char* behind(const void* address, std::size_t bytes, int device);

/// The same for a matrix; null for an empty one.
template <class T>
T* behind(T* address, std::size_t rows, std::size_t cols, std::size_t ld, int device) {
  if (rows == 0 || cols == 0) return nullptr;
  return reinterpret_cast<T*>(behind(address, ((cols - 1) * ld + rows) * sizeof(T), device));
}

/// Pinned main memory, which copies reach without staging.
void pin(void* address, std::size_t bytes);
bool unpin(void* address);
bool is_pinned(const void* address);

/// Counts a call for the report.
void note_call(const std::string& name);
/// Counts streams, events and handles, of which none may be left at the exit.
void note_opened(const std::string& kind, int change);

}  // namespace startile::stand_in
