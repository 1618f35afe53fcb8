#include "codelets/krylov/cg_recurrences.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/krylov/cg_recurrences.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

template <class T>
void cg_dots(const NoArguments& /*none*/, In<T> r, In<T> u, In<T> w, Out<Terms> terms) {
  using R = Real<T>;
  ProductSum<R> ru;
  ProductSum<R> rr;
  ProductSum<R> wu;
  for_each_vector<R>(r.rows * parts<T>, [&](int i, auto memory) HWY_ATTR {
    const Vec<R> residual = memory.load(reals(r) + i);
    const Vec<R> descent = memory.load(reals(u) + i);
    ru.add(residual, descent);
    rr.add(residual, residual);
    wu.add(memory.load(reals(w) + i), descent);
  });
  *terms = {{ru.total(), rr.total(), wu.total()}};
}

template <class T>
void cg_advance(const CgAdvanceArguments& arguments, In<CgState> state, In<T> v, InOut<T> d, InOut<T> y) {
  using R = Real<T>;
  const Vec<R> alpha = splat(static_cast<R>(arguments.sign * state->alpha));
  const Vec<R> beta = splat(static_cast<R>(state->beta));
  for_each_vector<R>(state->frozen ? 0 : y.rows * parts<T>, [&](int i, auto memory) HWY_ATTR {
    const Vec<R> direction = hn::MulAdd(beta, memory.load(reals(d) + i), memory.load(reals(v) + i));
    memory.store(direction, reals(d) + i);
    memory.store(hn::MulAdd(alpha, direction, memory.load(reals(y) + i)), reals(y) + i);
  });
}

template <class T>
void cg_weigh(const NoArguments& /*none*/, In<T> weights, In<T> x, Out<T> y) {
  for_each_vector<Real<T>>(y.rows * parts<T>, [&](int i, auto memory) HWY_ATTR {
    memory.store(hn::Mul(memory.load(reals(weights) + i), memory.load(reals(x) + i)), reals(y) + i);
  });
}

[[maybe_unused]] Kernels<CgDots> cg_dots_simd() { return STARTILE_KERNELS(cg_dots); }
[[maybe_unused]] Kernels<CgAdvance> cg_advance_simd() { return STARTILE_KERNELS(cg_advance); }
[[maybe_unused]] Kernels<CgWeigh> cg_weigh_simd() { return STARTILE_KERNELS(cg_weigh); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void cg_dots_reference(const NoArguments& /*none*/, In<T> r, In<T> u, In<T> w, Out<Terms> terms) {
  *terms = {};
  for (int i = 0; i < r.rows * parts<T>; ++i) cg_dots_entry(reals(r)[i], reals(u)[i], reals(w)[i], *terms);
}

template <class T>
void cg_advance_reference(const CgAdvanceArguments& arguments, In<CgState> state, In<T> v, InOut<T> d, InOut<T> y) {
  if (state->frozen) return;
  for (int i = 0; i < y.rows * parts<T>; ++i)
    cg_advance_entry(*state, arguments.sign, reals(v)[i], reals(d)[i], reals(y)[i]);
}

template <class T>
void cg_weigh_reference(const NoArguments& /*none*/, In<T> weights, In<T> x, Out<T> y) {
  for (int i = 0; i < y.rows * parts<T>; ++i) reals(y)[i] = reals(weights)[i] * reals(x)[i];
}

STARTILE_IMPLEMENT_SIMD(cg_dots);
STARTILE_IMPLEMENT_SIMD(cg_advance);
STARTILE_IMPLEMENT_SIMD(cg_weigh);
STARTILE_IMPLEMENT(cg_dots, reference, cpu, STARTILE_KERNELS(cg_dots_reference));
STARTILE_IMPLEMENT(cg_advance, reference, cpu, STARTILE_KERNELS(cg_advance_reference));
STARTILE_IMPLEMENT(cg_weigh, reference, cpu, STARTILE_KERNELS(cg_weigh_reference));

}  // namespace
}  // namespace startile::detail
#endif
