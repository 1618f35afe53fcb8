#include "codelets/krylov/update.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/krylov/update.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

template <class T>
void update(const UpdateArguments& arguments, In<Coefficient> c, Many<T> x, In<T> weights, In<T> u, InOut<T> y,
            Out<T> z, Out<Terms> terms) {
  using R = Real<T>;
  std::array<Multiplier<T>, Many<T>::capacity + 1> factors;
  std::array<const R*, Many<T>::capacity + 1> sources{};
  int count = 0;
  for (int k = 0; k <= x.count; ++k) {
    if (c(k, arguments.column) == 0.0) continue;
    factors[count] = Multiplier<T>::by(scalar_cast<T>(c(k, arguments.column)));
    sources[count++] = k == 0 ? reals(y) : reals(x[k - 1]);
  }
  if (count == 1 && c(0, arguments.column) == 1.0 && !z && !terms) return;

  const Vec<R> zero = splat(R(0));
  InnerProduct<T> uy;
  ProductSum<R> yy;
  for_each_vector<R>(y.rows * parts<T>, [&](int i, auto memory) HWY_ATTR {
    Vec<R> sum = zero;
    for (int k = 0; k < count; ++k) sum = factors[k].multiply_add(memory.load(sources[k] + i), sum);
    memory.store(sum, reals(y) + i);
    const Vec<R> weighted = weights ? multiply_add<T, false>(memory.load(reals(weights) + i), sum, zero) : sum;
    if (z) memory.store(weighted, reals(z) + i);
    uy.add(u ? memory.load(reals(u) + i) : weighted, sum);
    yy.add(sum, sum);
  });
  if (terms) *terms = {{uy.real(), yy.total(), uy.imaginary()}};
}

[[maybe_unused]] Kernels<Update> update_simd() { return STARTILE_KERNELS(update); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void update_reference(const UpdateArguments& arguments, In<Coefficient> c, Many<T> x, In<T> weights, In<T> u,
                      InOut<T> y, Out<T> z, Out<Terms> terms) {
  Terms own;
  for (int i = 0; i < y.rows; ++i)
    update_entry(&c(0, arguments.column), x, weights.data, u.data, y.data, z.data, i, own);
  if (terms) *terms = own;
}

STARTILE_IMPLEMENT_SIMD(update);
STARTILE_IMPLEMENT(update, reference, cpu, STARTILE_KERNELS(update_reference));

}  // namespace
}  // namespace startile::detail
#endif
