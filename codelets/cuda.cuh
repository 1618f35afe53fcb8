// What CUDA implementations share: the worker's stream and cuBLAS handle, device types, launches and sums.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <starpu.h>
#include <starpu_cublas_v2.h>

#include <algorithm>
#include <cuda/std/complex>
#include <string>

#include "codelets/codelet.hpp"
#include "startile/config/error.hpp"

namespace startile::detail {

inline constexpr int warp_size = 32;
inline constexpr int block_threads = 256;

inline cudaStream_t stream() { return starpu_cuda_get_local_stream(); }
inline cublasHandle_t cublas() { return starpu_cublas_get_local_handle(); }

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw SystemError(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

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

template <class T>
Many<OnDevice<T>> on_device(const Many<T>& blocks) {
  Many<OnDevice<T>> many;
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

/// Launches on the worker's stream.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, int threads, Arguments... arguments) {
  kernel<<<blocks, threads, 0, stream()>>>(arguments...);
  check(cudaGetLastError());
}

/// Enough blocks for `count` items, up to a number that fills any GPU; kernels stride over the rest.
inline unsigned blocks_for(Index count) {
  return static_cast<unsigned>(std::clamp<Index>(ceil_div<Index>(count, block_threads), 1, 2048));
}

/// Calls body(i, j) for this thread's part of a rows × cols tile.
template <class Body>
__device__ void for_each_entry(int rows, int cols, Body body) {
  const unsigned count = static_cast<unsigned>(rows) * static_cast<unsigned>(cols);  // a tile is under 2 GiB
  for (unsigned k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x) {
    body(static_cast<int>(k % rows), static_cast<int>(k / rows));
  }
}

/// The sum over a whole warp, in its first lane.
template <class T>
__device__ T warp_sum(T value) {
  if constexpr (is_complex<T>) {
    return T(warp_sum(value.real()), warp_sum(value.imag()));
  } else {
    for (int distance = warp_size / 2; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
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

/// Adds every thread's value to *target. All threads of each warp must call it.
template <class T>
__device__ void add_from_all_threads(T* target, T value) {
  value = warp_sum(value);
  if (threadIdx.x % warp_size == 0) atomic_add(target, value);
}

/// Sets every byte of a record or vector.
template <class T>
void set_bytes(Block<T> block, int byte) {
  check(cudaMemsetAsync(block.data, byte, sizeof(T) * block.rows, stream()));
}

}  // namespace startile::detail
