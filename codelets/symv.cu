#include "codelets/cuda.cuh"
#include "codelets/symv.hpp"

namespace startile::detail {
namespace {

constexpr int rows_per_thread = 4;
constexpr int patch_rows = block_threads * rows_per_thread;
constexpr int patch_cols = 16;

/// A block takes a patch of A. Each thread keeps the sums of its rows in registers, and each warp sums a column.
template <class T>
__global__ void symv_pair_kernel(Block<const T> a, const T* x, const T* x_mirror, T* y, T* y_mirror) {
  const int first_row = static_cast<int>(blockIdx.y * patch_rows + threadIdx.x);
  const int first_col = static_cast<int>(blockIdx.x * patch_cols);
  T sums[rows_per_thread];
  T others[rows_per_thread];
  for (int r = 0; r < rows_per_thread; ++r) {
    const int i = first_row + r * block_threads;
    sums[r] = T(0);
    others[r] = i < a.rows ? x_mirror[i] : T(0);
  }
  for (int j = first_col; j < min(first_col + patch_cols, a.cols); ++j) {
    T column_sum = T(0);
    for (int r = 0; r < rows_per_thread; ++r) {
      const int i = first_row + r * block_threads;
      const T value = i < a.rows ? a(i, j) : T(0);
      sums[r] += value * x[j];
      column_sum += conjugate(value) * others[r];
    }
    add_from_all_threads(y_mirror + j, column_sum);
  }
  for (int r = 0; r < rows_per_thread; ++r) {
    const int i = first_row + r * block_threads;
    if (i < a.rows) atomic_add(y + i, sums[r]);
  }
}

template <class T>
void symv_pair_cuda(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  set_bytes(y, 0);
  set_bytes(y_mirror, 0);
  launch(symv_pair_kernel<OnDevice<T>>, dim3(ceil_div(a.cols, patch_cols), ceil_div(a.rows, patch_rows)), block_threads,
         on_device(a), on_device(x).data, on_device(x_mirror).data, on_device(y).data, on_device(y_mirror).data);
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

STARTILE_IMPLEMENT(symv, cublas, cuda, STARTILE_KERNELS(symv_cublas));
STARTILE_IMPLEMENT(symv_pair, cuda, cuda, STARTILE_KERNELS(symv_pair_cuda));

}  // namespace
}  // namespace startile::detail
