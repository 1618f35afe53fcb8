#include "codelets/vector/dot.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/vector/dot.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

template <class T>
Terms dot_terms(Block<const T> x, Block<const T> y) {
  using R = Real<T>;
  InnerProduct<T> xy;
  ProductSum<R> xx;
  for_each_vector<R>(x.rows * parts<T>, [&](int i, auto memory) HWY_ATTR {
    const Vec<R> value = memory.load(reals(x) + i);
    xy.add(value, memory.load(reals(y) + i));
    xx.add(value, value);
  });
  return {{xy.real(), xx.total(), xy.imaginary()}};
}

template <class T>
void dot(const NoArguments& /*none*/, In<T> x, In<T> y, Out<Terms> terms) {
  *terms = dot_terms(x, y);
}

template <class T>
void norm(const NoArguments& /*none*/, In<T> x, Out<Terms> terms) {
  const auto values = block_cast<const Real<T>>(x);
  const double squares = dot_terms(values, values).value[0];
  *terms = {};
  // In this range nothing overflowed, and whatever vanished did not count.
  if (squares > norm_small * norm_small && squares < norm_large * norm_large) {
    terms->value[1] = squares;
    return;
  }
  for (int i = 0; i < values.rows; ++i) add_square(values[i], *terms);
}

[[maybe_unused]] Kernels<Dot> dot_simd() { return STARTILE_KERNELS(dot); }
[[maybe_unused]] Kernels<Norm> norm_simd() { return STARTILE_KERNELS(norm); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void dot_reference(const NoArguments& /*none*/, In<T> x, In<T> y, Out<Terms> terms) {
  *terms = {};
  for (int i = 0; i < x.rows; ++i) add_to_dot(x[i], y[i], *terms);
}

template <class T>
void norm_reference(const NoArguments& /*none*/, In<T> x, Out<Terms> terms) {
  const auto values = block_cast<const Real<T>>(x);
  *terms = {};
  for (int i = 0; i < values.rows; ++i) add_square(values[i], *terms);
}

STARTILE_IMPLEMENT_SIMD(dot);
STARTILE_IMPLEMENT_SIMD(norm);
STARTILE_IMPLEMENT(dot, reference, cpu, STARTILE_KERNELS(dot_reference));
STARTILE_IMPLEMENT(norm, reference, cpu, STARTILE_KERNELS(norm_reference));

}  // namespace
}  // namespace startile::detail
#endif
