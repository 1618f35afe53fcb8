#include "codelets/cuda.cuh"
#include "codelets/krylov/cg_vectors.hpp"

namespace startile::detail {
namespace {

template <class R>
__global__ void cg_residual_kernel(const CgState* state, int count, const R* q, const R* weights, R* r, Terms* terms) {
  const CgState now = *state;
  if (now.frozen) return;
  Terms own;
  for_each_index(count, [&](int i) { cg_residual_entry(now, q, weights, r, i, own); });
  add_from_all_threads(terms->value, own.value);
}

template <class R>
__global__ void cg_direction_kernel(const CgState* state, int count, const R* z, const R* weights, R* p, R* x) {
  const CgState now = *state;
  if (now.frozen) return;
  for_each_index(count, [&](int i) { cg_direction_entry(now, z, weights, p, x, i); });
}

template <class T>
void cg_residual_cuda(const NoArguments& /*none*/, In<CgState> state, In<T> q, In<T> weights, InOut<T> r,
                      Out<Terms> terms) {
  set_bytes(terms, 0);
  launch(cg_residual_kernel<Real<T>>, blocks_for(r.rows), block_threads, state.data, r.rows * parts<T>, reals(q),
         reals(weights), reals(r), terms.data);
}

template <class T>
void cg_direction_cuda(const NoArguments& /*none*/, In<CgState> state, In<T> z, In<T> weights, InOut<T> p, InOut<T> x) {
  launch(cg_direction_kernel<Real<T>>, blocks_for(x.rows), block_threads, state.data, x.rows * parts<T>, reals(z),
         reals(weights), reals(p), reals(x));
}

STARTILE_IMPLEMENT(cg_residual, cuda, cuda, STARTILE_KERNELS(cg_residual_cuda));
STARTILE_IMPLEMENT(cg_direction, cuda, cuda, STARTILE_KERNELS(cg_direction_cuda));

}  // namespace
}  // namespace startile::detail
