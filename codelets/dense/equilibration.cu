#include "codelets/cuda.cuh"
#include "codelets/dense/equilibration.hpp"

namespace startile::detail {
namespace {

/// Numbers that are not negative have the order of their bits.
template <class R>
__device__ void raise_to(R* target, R value) {
  using Bits = std::conditional_t<sizeof(R) == 4, unsigned, unsigned long long>;
  Bits bits = 0;
  memcpy(&bits, &value, sizeof bits);
  atomicMax(reinterpret_cast<Bits*>(target), bits);
}

constexpr int magnitudes_strip = 64;

/// A thread takes one row of a strip of columns.
template <class T>
__global__ void magnitudes_kernel(Block<const T> row_weights, Block<const T> a, Real<T>* of_rows, Real<T>* of_cols) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const bool has_row = i < a.rows;
  const Real<T> weight = has_row ? weight_at(row_weights, i) : 0;
  Real<T> largest = 0;
  for (int left = static_cast<int>(blockIdx.y) * magnitudes_strip; left < a.cols;
       left += gridDim.y * magnitudes_strip) {
    for (int j = left; j < min(left + magnitudes_strip, a.cols); ++j) {
      const Real<T> size = has_row ? magnitude_or_infinity(a(i, j)) : 0;
      largest = max(largest, size);
      Real<T> most = size * weight;
      for (int distance = warp_size / 2; distance > 0; distance /= 2)
        most = max(most, __shfl_down_sync(~0U, most, distance));
      if (threadIdx.x % warp_size == 0 && most > 0) raise_to(of_cols + j, most);
    }
  }
  if (largest > 0) raise_to(of_rows + i, largest);
}

template <class T>
void magnitudes_cuda(const NoArguments& /*none*/, In<T> row_weights, In<T> a, Out<Real<T>> of_rows,
                     Out<Real<T>> of_cols) {
  set_bytes(of_rows, 0);
  set_bytes(of_cols, 0);
  launch(magnitudes_kernel<OnDevice<T>>,
         dim3(ceil_div(a.rows, block_threads), std::min(4096, ceil_div(a.cols, magnitudes_strip))), block_threads,
         on_device(row_weights), on_device(a), of_rows.data, of_cols.data);
}

template <class T, class To>
__global__ void rescale_kernel(Block<const T> row_weights, Block<const T> col_weights, Block<const T> from,
                               Block<To> to) {
  for_each_entry(from.rows, from.cols, [&](int i, int j) {
    to(i, j) = rescaled<To>(weight_at(row_weights, i), from(i, j), weight_at(col_weights, j));
  });
}

template <class T, class To = T>
void rescale_cuda(const NoArguments& /*none*/, In<T> row_weights, In<T> col_weights, In<T> from, Out<To> to) {
  launch(rescale_kernel<OnDevice<T>, OnDevice<To>>, blocks_for(Index{from.rows} * from.cols), block_threads,
         on_device(row_weights), on_device(col_weights), on_device(from), on_device(to));
}

template <class T>
constexpr RescaleSingle<T>* rescale_single_cuda = rescale_cuda<T, Single<T>>;

STARTILE_IMPLEMENT(magnitudes, cuda, cuda, STARTILE_KERNELS(magnitudes_cuda));
STARTILE_IMPLEMENT(rescale, cuda, cuda, STARTILE_KERNELS(rescale_cuda));
STARTILE_IMPLEMENT(rescale_single, cuda, cuda, STARTILE_KERNELS(rescale_single_cuda));

}  // namespace
}  // namespace startile::detail
