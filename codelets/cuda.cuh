// What CUDA implementations share: the worker's stream and cuBLAS handle, device types, launches and sums.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <starpu.h>
#include <starpu_cublas_v2.h>

#include <algorithm>
#include <cuda/std/complex>
#include <string>

#include "codelets/registry/codelet.hpp"
#include "config/gpu/gpu_worker.hpp"
#include "startile/config/error.hpp"
#include "startile/config/triangle.hpp"

namespace startile::detail {

inline constexpr int warp_size = 32;
inline constexpr int block_threads = 256;

inline cudaStream_t stream() { return GpuWorker::stream(); }
inline cublasHandle_t cublas() { return starpu_cublas_get_local_handle(); }

inline void check(cudaError_t status) { check_cuda(status); }

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw SystemError(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

/// T as device code can compute with it.
template <class T>
using OnDevice = std::conditional_t<is_complex<T>, cuda::std::complex<Real<T>>, T>;

template <Scalar T>
OnDevice<T> on_device(T value) {
  if constexpr (is_complex<T>) {
    return {value.real(), value.imag()};
  } else {
    return value;
  }
}

template <class T>
Block<OnDevice<T>> on_device(Block<T> block) {
  return block_cast<OnDevice<T>>(block);
}

template <class T>
Block<const OnDevice<T>> on_device(Block<const T> block) {
  return block_cast<const OnDevice<T>>(block);
}

template <class T, bool Changed>
BlockList<OnDevice<T>, Changed> on_device(const BlockList<T, Changed>& blocks) {
  BlockList<OnDevice<T>, Changed> many;
  for (; many.count < blocks.count; ++many.count) many.items[many.count] = on_device(blocks[many.count]);
  return many;
}

/// T as cuBLAS names it.
template <class T>
using ForCublas =
    std::conditional_t<is_complex<T>, std::conditional_t<sizeof(Real<T>) == 4, cuComplex, cuDoubleComplex>, T>;

template <class T>
ForCublas<T> for_cublas(T value) {
  if constexpr (is_complex<T>) {
    return {value.real(), value.imag()};
  } else {
    return value;
  }
}

inline cublasOperation_t operation(Op op) {
  return op == Op::none ? CUBLAS_OP_N : op == Op::transpose ? CUBLAS_OP_T : CUBLAS_OP_C;
}

inline cublasFillMode_t fill_mode(Triangle triangle) {
  return triangle == Triangle::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}

/// Launches on the worker's stream.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, int threads, Arguments... arguments) {
  static_cast<void>(cudaGetLastError());  // StarPU leaves that of an allocation which it has recovered from
  kernel<<<blocks, threads, 0, stream()>>>(arguments...);
  check(cudaGetLastError());
}

/// Enough blocks for `count` items, up to a number that fills any GPU; kernels stride over the rest.
inline unsigned blocks_for(Index count) {
  return static_cast<unsigned>(std::clamp<Index>(ceil_div<Index>(count, block_threads), 1, 4096));
}

/// Calls body(i) for this thread's part of a vector.
template <class Body>
__device__ void for_each_index(int count, Body body) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    body(static_cast<int>(i));
  }
}

/// Calls body(i, j) for this thread's part of a rows × cols tile, which is under 2 GiB.
template <class Body>
__device__ void for_each_entry(int rows, int cols, Body body) {
  for_each_index(rows * cols, [&](unsigned k) { body(static_cast<int>(k % rows), static_cast<int>(k / rows)); });
}

/// The sum over each `width` neighbouring lanes, in the first of them. The whole warp must call it.
template <class T>
__device__ T warp_sum(T value, int width = warp_size) {
  if constexpr (is_complex<T>) {
    return T(warp_sum(value.real(), width), warp_sum(value.imag(), width));
  } else {
    for (int distance = width / 2; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance, width);
    return value;
  }
}

template <class T>
__device__ void atomic_add(T* target, T value) {
  if constexpr (is_complex<T>) {
    atomicAdd(reinterpret_cast<Real<T>*>(target), value.real());
    atomicAdd(reinterpret_cast<Real<T>*>(target) + 1, value.imag());
  } else {
    atomicAdd(target, value);
  }
}

/// Adds every thread's values to the first `count` targets, with one atomic for each. The whole block must call it.
template <int Count, class T>
__device__ void add_from_all_threads(T* targets, const T (&values)[Count], int count = Count) {
  alignas(T) __shared__ Real<T> memory[block_threads / warp_size * Count * parts<T>];
  T* of_warps = reinterpret_cast<T*>(memory);
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    const T sum = warp_sum(values[k]);
    if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size * Count + k] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= count) return;
  T sum = T(0);
  for (int warp = 0; warp < block_threads / warp_size; ++warp) sum += of_warps[warp * Count + threadIdx.x];
  atomic_add(targets + threadIdx.x, sum);
}

/// The threads of a block copy a record.
template <class Record>
__device__ void copy_words(const Record* from, void* to) {
  static_assert(alignof(Record) == sizeof(std::uint64_t));
  for (unsigned k = threadIdx.x; k < sizeof(Record) / sizeof(std::uint64_t); k += blockDim.x) {
    memcpy(static_cast<std::uint64_t*>(to) + k, reinterpret_cast<const std::uint64_t*>(from) + k,
           sizeof(std::uint64_t));
  }
}

/// Sets every byte of a record or vector.
template <class T>
void set_bytes(Block<T> block, int byte) {
  check(cudaMemsetAsync(block.data, byte, sizeof(T) * block.rows, stream()));
}

}  // namespace startile::detail
