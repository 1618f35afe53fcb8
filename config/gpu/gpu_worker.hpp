#pragma once

#include <array>
#include <cstddef>

struct CUstream_st;
struct CUevent_st;
struct cusolverDnContext;

namespace startile::detail {

/// What a CUDA worker keeps between tasks. Only its own thread uses it, and only in a build with CUDA.
class GpuWorker {
 public:
  static GpuWorker& own();
  static CUstream_st* stream();
  /// Zeroes device memory, in the order of the stream.
  static void clear(void* data, std::size_t bytes);

  /// Device memory for the kernels of one task.
  void* workspace(std::size_t bytes);

  /// A cuSOLVER handle on the stream, made at first use.
  cusolverDnContext* solver();

  /// Starts to copy a small record from the device into slot 0 or 1, in the order of the stream.
  void send_home(const void* record, std::size_t bytes, int slot);
  /// Waits for that copy.
  void* await(int slot);

  /// Frees all of it.
  void release();

 private:
  static constexpr std::size_t slot_bytes = 256;

  void* workspace_ = nullptr;
  std::size_t workspace_bytes_ = 0;
  cusolverDnContext* solver_ = nullptr;
  char* slots_ = nullptr;
  std::array<CUevent_st*, 2> arrivals_{};
};

/// Throws SystemError for a cudaError_t or cusolverStatus_t other than success.
void check_cuda(int status);
void check_cusolver(int status);

}  // namespace startile::detail
