#include <cusolverDn.h>

#include "codelets/cuda.cuh"
#include "codelets/dense/cholesky.hpp"

namespace startile::detail {
namespace {

/// One block. `bad_pivot` comes as cuSOLVER left it.
template <class T>
__global__ void check_pivots_kernel(Block<T> a, int* bad_pivot) {
  __shared__ int first;
  if (threadIdx.x == 0) first = *bad_pivot > 0 ? *bad_pivot - 1 : a.rows;
  __syncthreads();
  for_each_index(a.rows, [&](int k) {
    if (!is_good_pivot(a(k, k))) atomicMin(&first, k);
  });
  __syncthreads();
  if (threadIdx.x == 0) *bad_pivot = first < a.rows ? first + 1 : 0;
}

template <class T>
__global__ void clear_upper_kernel(Block<T> a) {
  for_each_entry(a.rows, a.cols, [&](int i, int j) {
    if (i < j) a(i, j) = T(0);
  });
}

template <class T>
void potrf_cusolver(const NoArguments& /*none*/, InOut<T> a, Out<int> bad_pivot) {
  using C = ForCublas<T>;
  GpuWorker& worker = GpuWorker::own();
  const auto size_of = for_type<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize,
                                   cusolverDnCpotrf_bufferSize, cusolverDnZpotrf_bufferSize);
  const auto potrf = for_type<T>(cusolverDnSpotrf, cusolverDnDpotrf, cusolverDnCpotrf, cusolverDnZpotrf);
  int size = 0;
  check_cusolver(size_of(worker.solver(), CUBLAS_FILL_MODE_LOWER, a.rows, block_cast<C>(a).data, a.ld, &size));
  check_cusolver(potrf(worker.solver(), CUBLAS_FILL_MODE_LOWER, a.rows, block_cast<C>(a).data, a.ld,
                       static_cast<C*>(worker.workspace(sizeof(C) * std::max(size, 1))), size, bad_pivot.data));
  launch(check_pivots_kernel<OnDevice<T>>, 1, 1024, on_device(a), bad_pivot.data);
  launch(clear_upper_kernel<OnDevice<T>>, blocks_for(Index{a.rows} * a.cols), block_threads, on_device(a));
}

template <class T>
void trsm_cublas(const Substitution& form, In<T> l, InOut<T> b) {
  using C = ForCublas<T>;
  const C one = for_cublas(T(1));
  const auto trsm = for_type<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm);
  check(trsm(cublas(), form == Substitution::panel ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
             form == Substitution::forward ? CUBLAS_OP_N : CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT, b.rows, b.cols, &one,
             block_cast<const C>(l).data, l.ld, block_cast<C>(b).data, b.ld));
}

template <class T>
void herk_cublas(const NoArguments& /*none*/, In<T> a, InOut<T> c) {
  using C = ForCublas<T>;
  const Real<T> minus_one = -1;
  const Real<T> one = 1;
  const auto herk = for_type<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk);
  check(herk(cublas(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, c.rows, a.cols, &minus_one, block_cast<const C>(a).data,
             a.ld, &one, block_cast<C>(c).data, c.ld));
}

STARTILE_IMPLEMENT(potrf, cusolver, cuda, STARTILE_KERNELS(potrf_cusolver));
STARTILE_IMPLEMENT(trsm, cublas, cuda, STARTILE_KERNELS(trsm_cublas));
STARTILE_IMPLEMENT(herk, cublas, cuda, STARTILE_KERNELS(herk_cublas));

}  // namespace
}  // namespace startile::detail
