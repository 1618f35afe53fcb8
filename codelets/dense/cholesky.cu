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
__global__ void clear_other_kernel(Triangle triangle, Block<T> a) {
  for_each_entry(a.rows, a.cols, [&](int i, int j) {
    if (!is_within(triangle, i, j)) a(i, j) = T(0);
  });
}

template <class T>
void potrf_cusolver(const PotrfArguments& form, InOut<T> a, Out<int> bad_pivot) {
  using C = ForCublas<T>;
  GpuWorker& worker = GpuWorker::own();
  const auto size_of = for_type<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize,
                                   cusolverDnCpotrf_bufferSize, cusolverDnZpotrf_bufferSize);
  const auto potrf = for_type<T>(cusolverDnSpotrf, cusolverDnDpotrf, cusolverDnCpotrf, cusolverDnZpotrf);
  int size = 0;
  check_cusolver(size_of(worker.solver(), fill_mode(form.triangle), a.rows, block_cast<C>(a).data, a.ld, &size));
  check_cusolver(potrf(worker.solver(), fill_mode(form.triangle), a.rows, block_cast<C>(a).data, a.ld,
                       static_cast<C*>(worker.workspace(sizeof(C) * std::max(size, 1))), size, bad_pivot.data));
  launch(check_pivots_kernel<OnDevice<T>>, 1, 1024, on_device(a), bad_pivot.data);
  if (form.other == OtherTriangle::untouched) return;
  launch(clear_other_kernel<OnDevice<T>>, blocks_for(Index{a.rows} * a.cols), block_threads, form.triangle,
         on_device(a));
}

STARTILE_IMPLEMENT(potrf, cusolver, cuda, STARTILE_KERNELS(potrf_cusolver));

}  // namespace
}  // namespace startile::detail
