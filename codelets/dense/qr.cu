#include <cusolverDn.h>

#include "codelets/dense/gemm.hpp"
#include "codelets/dense/qr.hpp"
#include "codelets/dense/triangular.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/vector/copy.cuh"

namespace startile::detail {
namespace {

template <class T>
__global__ void block_reflector_kernel(const T* tau, Block<T> gram, Block<T> t) {
  for_each_entry(t.rows, t.cols, [&](int i, int j) { set_up_block_reflector(tau, gram, t, i, j); });
}

/// cuSOLVER gives only the τ of each reflector, so T comes from their products.
template <class T>
void geqrt_cusolver(const PanelArguments& panel, InOut<T> a, Out<T> t) {
  using C = ForCublas<T>;
  GpuWorker& worker = GpuWorker::own();
  const auto [m, n] = panel;
  const auto size_of = for_type<T>(cusolverDnSgeqrf_bufferSize, cusolverDnDgeqrf_bufferSize,
                                   cusolverDnCgeqrf_bufferSize, cusolverDnZgeqrf_bufferSize);
  const auto geqrf = for_type<T>(cusolverDnSgeqrf, cusolverDnDgeqrf, cusolverDnCgeqrf, cusolverDnZgeqrf);
  int size = 0;
  check_cusolver(size_of(worker.solver(), m, n, block_cast<C>(a).data, a.ld, &size));
  // The workspace serves cuSOLVER first, and then V's top square and VᴴV. The τ and `info` come last.
  const Index square = Index{n} * n;
  const Index shared = std::max<Index>(size, 2 * square);
  T* work = static_cast<T*>(worker.workspace(sizeof(T) * (shared + n + 1)));
  const Block<T> tau{work + shared, n, 1, n};
  check_cusolver(geqrf(worker.solver(), m, n, block_cast<C>(a).data, a.ld, block_cast<C>(tau).data,
                       reinterpret_cast<C*>(work), size, reinterpret_cast<int*>(tau.data + n)));

  const Block<T> gram{work + square, n, n, n};
  const In<T> top{{work, n, n, n}};
  const In<T> rest{{a.data + n, m - n, n, a.ld}};
  launch_copy<T>({.rows = n, .cols = n, .part = Part::below_diagonal, .rest = Rest::identity}, {a.data, n, n, a.ld},
                 {work, n, n, n});
  const auto gemm = kernel_named<T>(gemm_codelet(), "cublas");
  gemm({1, 0, Op::adjoint, Op::none}, top, top, {gram});
  if (m > n) gemm({1, 1, Op::adjoint, Op::none}, rest, rest, {gram});
  launch(block_reflector_kernel<OnDevice<T>>, blocks_for(square), block_threads, on_device(tau).data, on_device(gram),
         on_device(t));
  kernel_named<T>(trsm_codelet(), "cublas")({Side::left, Triangle::upper, Op::none, Diagonal::unit},
                                            {{gram.data, n, n, n}}, {t});
}

STARTILE_IMPLEMENT(geqrt, cusolver, cuda, STARTILE_KERNELS(geqrt_cusolver));

}  // namespace
}  // namespace startile::detail
