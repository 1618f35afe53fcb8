#include <cusolverDn.h>

#include "codelets/cuda.cuh"
#include "codelets/dense/lu.hpp"

namespace startile::detail {
namespace {

template <class T>
void getrf_cusolver(const PanelArguments& panel, InOut<T> a, Out<int> pivots) {
  using C = ForCublas<T>;
  GpuWorker& worker = GpuWorker::own();
  const auto size_of = for_type<T>(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize,
                                   cusolverDnCgetrf_bufferSize, cusolverDnZgetrf_bufferSize);
  const auto getrf = for_type<T>(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf);
  int size = 0;
  check_cusolver(size_of(worker.solver(), panel.rows, panel.cols, block_cast<C>(a).data, a.ld, &size));
  C* work = static_cast<C*>(worker.workspace(sizeof(C) * (std::size_t{1} + size)));
  // Its `info` goes unread: U's diagonal shows a zero pivot.
  check_cusolver(getrf(worker.solver(), panel.rows, panel.cols, block_cast<C>(a).data, a.ld, work, pivots.data,
                       reinterpret_cast<int*>(work + size)));
}

/// `old` takes the top tile in its new order, or with `undoes` in the order that it has, after the exchanges.
template <class T>
__global__ void exchange_rows_kernel(SwapArguments how, const RowMove* moves, Block<T> top, ManyInOut<T> below,
                                     Block<T> old) {
  for_each_entry(top.rows, top.cols, [&](int i, int j) {
    const Block<T> row = partner_row(how, below, moves[i].partner);
    if (!how.reorders && !row) return;
    const T own = top(how.reorders && !how.undoes ? moves[i].source : i, j);
    (how.reorders ? old : top)(i, j) = row ? row(0, j) : own;
    if (row) row(0, j) = own;
  });
}

template <class T>
__global__ void place_rows_kernel(bool undoes, const RowMove* moves, Block<T> old, Block<T> top) {
  for_each_entry(top.rows, top.cols, [&](int i, int j) { top(undoes ? moves[i].source : i, j) = old(i, j); });
}

template <class T>
void swap_rows_cuda(const SwapArguments& how, In<RowMove> moves, InOut<T> top, ManyInOut<T> below) {
  using D = OnDevice<T>;
  const Index entries = Index{top.rows} * top.cols;
  void* room = how.reorders ? GpuWorker::own().workspace(sizeof(T) * entries) : nullptr;
  const Block<D> old{static_cast<D*>(room), top.rows, top.cols, top.rows};
  launch(exchange_rows_kernel<D>, blocks_for(entries), block_threads, how, moves.data, on_device(top), on_device(below),
         old);
  if (how.reorders)
    launch(place_rows_kernel<D>, blocks_for(entries), block_threads, how.undoes, moves.data, old, on_device(top));
}

STARTILE_IMPLEMENT(getrf, cusolver, cuda, STARTILE_KERNELS(getrf_cusolver));
STARTILE_IMPLEMENT(swap_rows, cuda, cuda, STARTILE_KERNELS(swap_rows_cuda));

}  // namespace
}  // namespace startile::detail
