#include "codelets/cuda.cuh"
#include "codelets/dense/symv.hpp"

namespace startile::detail {
namespace {

/// A block takes a strip of A. Each thread has a row of it in flight at once, and its columns' sums in registers.
template <class T>
constexpr int strip_cols = sizeof(T) <= 8 ? 16 : 8;
constexpr int strip_rows = 8 * block_threads;

/// y += A x and y_mirror += Aᴴ x_mirror. With `Lower`, A is a lower triangle, and its diagonal counts once.
template <bool Lower, class T>
__global__ void __launch_bounds__(block_threads, 2)
    symv_kernel(Block<const T> a, const T* __restrict__ x, const T* __restrict__ x_mirror, T* y, T* y_mirror) {
  constexpr int width = strip_cols<T>;
  const int left = static_cast<int>(blockIdx.x) * width;
  const int cols = min(width, a.cols - left);
  const int top = static_cast<int>(blockIdx.y) * strip_rows + (Lower ? left : 0);
  const int bottom = min(top + strip_rows, a.rows);
  if (top >= bottom) return;
  T column_sums[width] = {};
  for (int i = top + static_cast<int>(threadIdx.x); i < bottom; i += block_threads) {
    const int count = Lower ? min(cols, i - left + 1) : cols;
    T values[width];
#pragma unroll
    for (int c = 0; c < width; ++c) values[c] = c < count ? a(i, left + c) : T(0);
    const T other = x_mirror[i];
    T row_sum = T(0);
#pragma unroll
    for (int c = 0; c < width; ++c) {
      if (c >= count) continue;
      const T value = Lower && left + c == i ? T(real_part(values[c]) / 2) : values[c];
      row_sum += times(value, x[left + c]);
      column_sums[c] += times(conjugate(value), other);
    }
    atomic_add(y + i, row_sum);
  }
  add_from_all_threads(y_mirror + left, column_sums, cols);
}

template <bool Lower, class T>
void add_products(In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  launch(symv_kernel<Lower, OnDevice<T>>, dim3(ceil_div(a.cols, strip_cols<T>), ceil_div(a.rows, strip_rows)),
         block_threads, on_device(a), on_device(x).data, on_device(x_mirror).data, on_device(y).data,
         on_device(y_mirror).data);
}

template <class T>
void symv_pair_cuda(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  set_bytes(y, 0);
  set_bytes(y_mirror, 0);
  add_products<false>(a, x, x_mirror, y, y_mirror);
}

template <class T>
void symv_cuda(const NoArguments& /*none*/, In<T> a, In<T> x, Out<T> y) {
  set_bytes(y, 0);
  add_products<true>(a, x, x, y, y);
}

template <class T>
void symv_cublas(const NoArguments& /*none*/, In<T> a, In<T> x, Out<T> y) {
  using C = ForCublas<T>;
  const C one = for_cublas(T(1));
  const C zero = for_cublas(T(0));
  const auto symv = for_type<T>(cublasSsymv, cublasDsymv, cublasChemv, cublasZhemv);
  check(symv(cublas(), CUBLAS_FILL_MODE_LOWER, a.rows, &one, block_cast<const C>(a).data, a.ld,
             block_cast<const C>(x).data, 1, &zero, block_cast<C>(y).data, 1));
}

STARTILE_IMPLEMENT(symv, cuda, cuda, STARTILE_KERNELS(symv_cuda));
STARTILE_IMPLEMENT(symv, cublas, cuda, STARTILE_KERNELS(symv_cublas));
STARTILE_IMPLEMENT(symv_pair, cuda, cuda, STARTILE_KERNELS(symv_pair_cuda));

}  // namespace
}  // namespace startile::detail
