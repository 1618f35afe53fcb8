#include "codelets/krylov/cg_vectors.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/krylov/cg_vectors.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

template <class T>
void cg_residual(const NoArguments& /*none*/, In<CgState> state, In<T> q, In<T> weights, InOut<T> r, Out<Terms> terms) {
  using R = Real<T>;
  const Vec<R> alpha = splat(static_cast<R>(state->alpha));
  ProductSum<R> rz;
  ProductSum<R> rr;
  ProductSum<R> zz;
  for_each_vector<R>(state->frozen ? 0 : r.rows * parts<T>, [&](int i, auto memory) HWY_ATTR {
    const Vec<R> residual = hn::NegMulAdd(alpha, memory.load(reals(q) + i), memory.load(reals(r) + i));
    memory.store(residual, reals(r) + i);
    const Vec<R> z = weights ? hn::Mul(memory.load(reals(weights) + i), residual) : residual;
    rz.add(residual, z);
    rr.add(residual, residual);
    zz.add(z, z);
  });
  *terms = {{rz.total(), rr.total(), zz.total()}};
}

template <class T>
void cg_direction(const NoArguments& /*none*/, In<CgState> state, In<T> z, In<T> weights, InOut<T> p, InOut<T> x) {
  using R = Real<T>;
  const Vec<R> alpha = splat(static_cast<R>(state->alpha));
  const Vec<R> beta = splat(static_cast<R>(state->beta));
  for_each_vector<R>(state->frozen ? 0 : x.rows * parts<T>, [&](int i, auto memory) HWY_ATTR {
    const Vec<R> direction = memory.load(reals(p) + i);
    memory.store(hn::MulAdd(alpha, direction, memory.load(reals(x) + i)), reals(x) + i);
    Vec<R> descent = memory.load(reals(z) + i);
    if (weights) descent = hn::Mul(memory.load(reals(weights) + i), descent);
    memory.store(hn::MulAdd(beta, direction, descent), reals(p) + i);
  });
}

[[maybe_unused]] Kernels<CgResidual> cg_residual_simd() { return STARTILE_KERNELS(cg_residual); }
[[maybe_unused]] Kernels<CgDirection> cg_direction_simd() { return STARTILE_KERNELS(cg_direction); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void cg_residual_reference(const NoArguments& /*none*/, In<CgState> state, In<T> q, In<T> weights, InOut<T> r,
                           Out<Terms> terms) {
  *terms = {};
  if (state->frozen) return;
  for (int i = 0; i < r.rows * parts<T>; ++i) cg_residual_entry(*state, reals(q), reals(weights), reals(r), i, *terms);
}

template <class T>
void cg_direction_reference(const NoArguments& /*none*/, In<CgState> state, In<T> z, In<T> weights, InOut<T> p,
                            InOut<T> x) {
  if (state->frozen) return;
  for (int i = 0; i < x.rows * parts<T>; ++i)
    cg_direction_entry(*state, reals(z), reals(weights), reals(p), reals(x), i);
}

STARTILE_IMPLEMENT_SIMD(cg_residual);
STARTILE_IMPLEMENT_SIMD(cg_direction);
STARTILE_IMPLEMENT(cg_residual, reference, cpu, STARTILE_KERNELS(cg_residual_reference));
STARTILE_IMPLEMENT(cg_direction, reference, cpu, STARTILE_KERNELS(cg_direction_reference));

}  // namespace
}  // namespace startile::detail
#endif
