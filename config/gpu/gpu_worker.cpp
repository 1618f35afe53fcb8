#include "config/gpu/gpu_worker.hpp"

#include <starpu.h>
#ifdef STARTILE_WITH_CUDA
#include <cusolverDn.h>
#endif

#include <stdexcept>
#include <utility>

#include "config/message.hpp"

namespace startile::detail {

GpuWorker& GpuWorker::own() {
  static std::array<GpuWorker, STARPU_NMAXWORKERS> workers;  // one thread may drive several
  return workers.at(starpu_worker_get_id());
}

#ifdef STARTILE_WITH_CUDA

void check_cuda(int status) {
  if (status != cudaSuccess) fail("CUDA failed: {}", cudaGetErrorString(static_cast<cudaError_t>(status)));
}

void check_cusolver(int status) {
  if (status != CUSOLVER_STATUS_SUCCESS) fail("cuSOLVER failed with status {}", status);
}

cusolverDnContext* GpuWorker::solver() {
  if (solver_ != nullptr) return solver_;
  check_cusolver(cusolverDnCreate(&solver_));
  check_cusolver(cusolverDnSetStream(solver_, stream()));
  return solver_;
}

CUstream_st* GpuWorker::stream() { return starpu_cuda_get_local_stream(); }

void GpuWorker::clear(void* data, std::size_t bytes) { check_cuda(cudaMemsetAsync(data, 0, bytes, stream())); }

// StarPU leaves a tenth of the device's memory alone, and this comes out of that.
void* GpuWorker::workspace(std::size_t bytes) {
  if (bytes <= workspace_bytes_) return workspace_;
  workspace_bytes_ = 0;
  check_cuda(cudaStreamSynchronize(stream()));
  check_cuda(cudaFree(std::exchange(workspace_, nullptr)));
  check_cuda(cudaMalloc(&workspace_, bytes));
  workspace_bytes_ = bytes;
  return workspace_;
}

void GpuWorker::send_home(const void* record, std::size_t bytes, int slot) {
  if (bytes > slot_bytes) throw std::logic_error("a record is too large to read back");
  if (slots_ == nullptr) {
    check_cuda(cudaMallocHost(&slots_, arrivals_.size() * slot_bytes));
    for (cudaEvent_t& event : arrivals_) check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  }
  check_cuda(cudaMemcpyAsync(slots_ + slot * slot_bytes, record, bytes, cudaMemcpyDeviceToHost, stream()));
  check_cuda(cudaEventRecord(arrivals_.at(slot), stream()));
}

void* GpuWorker::await(int slot) {
  check_cuda(cudaEventSynchronize(arrivals_.at(slot)));
  return slots_ + slot * slot_bytes;
}

void GpuWorker::release() {
  if (solver_ != nullptr) cusolverDnDestroy(solver_);
  cudaFree(workspace_);
  cudaFreeHost(slots_);
  for (cudaEvent_t event : arrivals_) {
    if (event != nullptr) cudaEventDestroy(event);
  }
  *this = {};
}

#else

namespace {
[[noreturn]] void fail_without_cuda() { fail("this build of Startile has no CUDA"); }
}  // namespace

CUstream_st* GpuWorker::stream() { fail_without_cuda(); }
void GpuWorker::clear(void* /*data*/, std::size_t /*bytes*/) { fail_without_cuda(); }
void GpuWorker::send_home(const void* /*record*/, std::size_t /*bytes*/, int /*slot*/) { fail_without_cuda(); }
void* GpuWorker::await(int /*slot*/) { fail_without_cuda(); }
void GpuWorker::release() {}

#endif

}  // namespace startile::detail
