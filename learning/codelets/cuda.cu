// The backend for GPUs: a thread for each entry, and the library's gemm for the products.
#include <cuda_runtime.h>

#include <string>

#include "learning/codelets/operations.hpp"
#include "startile/config/error.hpp"

namespace startile::learning {
namespace {

constexpr unsigned block_threads = 256;
constexpr unsigned warp_threads = 32;

/// A tile is under 2 GiB, so its entries can be counted in 32 bits.
template <class Entry>
__global__ void each_kernel(int rows, int cols, Entry entry) {
  const unsigned count = rows * cols;
  for (unsigned k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x)
    entry(static_cast<int>(k % rows), static_cast<int>(k / rows));
}

template <class Term>
__global__ void add_up_kernel(int rows, int cols, Term term, double* total) {
  const unsigned count = rows * cols;
  double sum = 0;
  for (unsigned k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x)
    sum += term(static_cast<int>(k % rows), static_cast<int>(k / rows));
  for (unsigned distance = warp_threads / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % warp_threads == 0) atomicAdd(total, sum);
}

template <class... Parameters>
void launch(void (*kernel)(int, int, Parameters...), unsigned most_blocks, int rows, int cols, Parameters... others) {
  if (rows == 0 || cols == 0) return;
  const unsigned blocks = std::min(most_blocks, (rows * cols + block_threads - 1) / block_threads);
  static_cast<void>(cudaGetLastError());  // StarPU leaves that of an allocation which it has recovered from
  kernel<<<blocks, block_threads, 0, cuda_stream()>>>(rows, cols, others...);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess)
    throw SystemError(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

struct Threads {
  static constexpr Device device = Device::cuda;
  template <class T>
  using Factor = PlainFactor<device, T>;

  template <class Entry>
  static void each(int rows, int cols, const Entry& entry) {
    launch(each_kernel<Entry>, 4096, rows, cols, entry);
  }

  /// Fewer blocks, since all warps add to one address.
  template <class Term>
  static void add_up(int rows, int cols, const Term& term, double* total) {
    launch(add_up_kernel<Term>, 256, rows, cols, term, total);
  }
};

}  // namespace

template <class T>
void add_cuda_implementations() {
  implement_operations<Threads, T>("cuda");
}

template void add_cuda_implementations<float>();
template void add_cuda_implementations<double>();

}  // namespace startile::learning
