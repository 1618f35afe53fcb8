#include "config/gpu/gpu_transfer.hpp"

#include <starpu.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "config/gpu/gpus.hpp"
#include "config/message.hpp"

namespace startile::detail {
namespace {

int first_gpu_worker() { return starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0); }

}  // namespace

std::string name_of_first_gpu() { return visible_gpus().at(starpu_worker_get_devid(first_gpu_worker())).name; }

#ifdef STARTILE_WITH_CUDA

namespace {

void check_cuda_call(cudaError_t status, const char* purpose) {
  if (status != cudaSuccess) fail("CUDA cannot {}: {}", purpose, cudaGetErrorString(status));
}

using CudaMemory = std::unique_ptr<void, cudaError_t (*)(void*)>;

/// What both methods move: the same kind of memory, so that only the way of copying differs.
class PinnedTransfer : public GpuTransfer {
 public:
  explicit PinnedTransfer(Index elements) : elements_(elements) {
    check_cuda_call(cudaSetDevice(starpu_worker_get_devid(first_gpu_worker())), "select the GPU");
    void* memory = nullptr;
    check_cuda_call(cudaHostAlloc(&memory, bytes(), cudaHostAllocPortable), "pin main memory");
    host_.reset(memory);
  }

  [[nodiscard]] std::span<double> host() final { return {static_cast<double*>(host_.get()), elements_}; }
  [[nodiscard]] std::size_t bytes() const { return elements_ * sizeof(double); }

 private:
  std::size_t elements_;
  CudaMemory host_{nullptr, cudaFreeHost};
};

class CudaTransfer final : public PinnedTransfer {
 public:
  explicit CudaTransfer(Index elements) : PinnedTransfer(elements) {
    void* memory = nullptr;
    check_cuda_call(cudaMalloc(&memory, bytes()), "allocate on the GPU");
    device_.reset(memory);
    cudaStream_t stream = nullptr;
    check_cuda_call(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_.reset(stream);
  }

  void to_gpu() override { copy(device_.get(), host().data(), cudaMemcpyHostToDevice); }
  void from_gpu() override { copy(host().data(), device_.get(), cudaMemcpyDeviceToHost); }

 private:
  void copy(void* to, const void* from, cudaMemcpyKind direction) {
    check_cuda_call(cudaMemcpyAsync(to, from, bytes(), direction, stream_.get()), "start a copy");
    check_cuda_call(cudaStreamSynchronize(stream_.get()), "finish a copy");
  }

  CudaMemory device_{nullptr, cudaFree};
  std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_{nullptr, cudaStreamDestroy};
};

/// Acquiring for update outdates the other copy, so every move is a real transfer.
class StarpuTransfer final : public PinnedTransfer {
 public:
  explicit StarpuTransfer(Index elements)
      : PinnedTransfer(elements), gpu_(static_cast<int>(starpu_worker_get_memory_node(first_gpu_worker()))) {
    require_room();
    starpu_vector_data_register(&handle_, STARPU_MAIN_RAM, reinterpret_cast<std::uintptr_t>(host().data()),
                                static_cast<std::uint32_t>(elements), sizeof(double));
    starpu_data_acquire_on_node(handle_, held_on_, STARPU_RW);
  }

  ~StarpuTransfer() override {
    starpu_data_release_on_node(handle_, held_on_);
    starpu_data_unregister_no_coherency(handle_);
  }

  void to_gpu() override { move_to(gpu_); }
  void from_gpu() override { move_to(STARPU_MAIN_RAM); }

 private:
  /// StarPU would wait for the memory forever.
  void require_room() const {
    std::size_t room = 0;
    std::size_t total = 0;
    check_cuda_call(cudaMemGetInfo(&room, &total), "tell the GPU's free memory");
    room = room / 10 * 9;  // StarPU takes no more at once
    const starpu_ssize_t limit = starpu_memory_get_total(gpu_);
    if (limit >= 0) room = std::min<std::size_t>(room, limit);
    if (bytes() > room) {
      fail("not enough memory: a vector of {} does not fit the {} that StarPU can have on the GPU",
           format_bytes(static_cast<double>(bytes())), format_bytes(static_cast<double>(room)));
    }
  }

  void move_to(int node) {
    starpu_data_release_on_node(handle_, std::exchange(held_on_, node));
    starpu_data_acquire_on_node(handle_, node, STARPU_RW);
  }

  int gpu_;
  int held_on_ = STARPU_MAIN_RAM;
  starpu_data_handle_t handle_ = nullptr;
};

}  // namespace

std::unique_ptr<GpuTransfer> cuda_transfer(Index elements) { return std::make_unique<CudaTransfer>(elements); }

std::unique_ptr<GpuTransfer> starpu_transfer(Index elements) { return std::make_unique<StarpuTransfer>(elements); }

#else

std::unique_ptr<GpuTransfer> cuda_transfer(Index /*elements*/) { fail("this build has no CUDA"); }

std::unique_ptr<GpuTransfer> starpu_transfer(Index /*elements*/) { fail("this build has no CUDA"); }

#endif

}  // namespace startile::detail
