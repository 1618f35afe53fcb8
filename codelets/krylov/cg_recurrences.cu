#include "codelets/cuda.cuh"
#include "codelets/krylov/cg_recurrences.hpp"

namespace startile::detail {
namespace {

template <class R>
__global__ void cg_dots_kernel(int count, const R* r, const R* u, const R* w, Terms* terms) {
  Terms own;
  for_each_index(count, [&](int i) { cg_dots_entry(r[i], u[i], w[i], own); });
  add_from_all_threads(terms->value, own.value);
}

template <class R>
__global__ void cg_advance_kernel(const CgState* state, double sign, int count, const R* v, R* d, R* y) {
  const CgState now = *state;
  if (now.frozen) return;
  for_each_index(count, [&](int i) { cg_advance_entry(now, sign, v[i], d[i], y[i]); });
}

template <class R>
__global__ void cg_weigh_kernel(int count, const R* weights, const R* x, R* y) {
  for_each_index(count, [&](int i) { y[i] = weights[i] * x[i]; });
}

template <class T>
void cg_dots_cuda(const NoArguments& /*none*/, In<T> r, In<T> u, In<T> w, Out<Terms> terms) {
  set_bytes(terms, 0);
  launch(cg_dots_kernel<Real<T>>, blocks_for(r.rows), block_threads, r.rows * parts<T>, reals(r), reals(u), reals(w),
         terms.data);
}

template <class T>
void cg_advance_cuda(const CgAdvanceArguments& arguments, In<CgState> state, In<T> v, InOut<T> d, InOut<T> y) {
  launch(cg_advance_kernel<Real<T>>, blocks_for(y.rows), block_threads, state.data, arguments.sign, y.rows * parts<T>,
         reals(v), reals(d), reals(y));
}

template <class T>
void cg_weigh_cuda(const NoArguments& /*none*/, In<T> weights, In<T> x, Out<T> y) {
  launch(cg_weigh_kernel<Real<T>>, blocks_for(y.rows), block_threads, y.rows * parts<T>, reals(weights), reals(x),
         reals(y));
}

STARTILE_IMPLEMENT(cg_dots, cuda, cuda, STARTILE_KERNELS(cg_dots_cuda));
STARTILE_IMPLEMENT(cg_advance, cuda, cuda, STARTILE_KERNELS(cg_advance_cuda));
STARTILE_IMPLEMENT(cg_weigh, cuda, cuda, STARTILE_KERNELS(cg_weigh_cuda));

}  // namespace
}  // namespace startile::detail
