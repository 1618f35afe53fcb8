#include "codelets/vector/combine.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/vector/combine.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

template <class T>
void combine(const CombineArguments<T>& arguments, Many<T> x, InOut<T> y) {
  using R = Real<T>;
  const auto alpha = Multiplier<T>::by(arguments.alpha);
  const auto beta = Multiplier<T>::by(arguments.beta);
  const Block<R> out = block_cast<R>(y);
  // A factor of 1 is skipped: as a complex product it would turn an infinity into NaN.
  const bool add_only = arguments.alpha == T(1);
  const bool keep = arguments.beta == T(1);
  const bool clear = arguments.beta == T(0);
  const bool subtracts = arguments.subtracts;
  for (int j = 0; j < out.cols; ++j) {
    for_each_vector<R>(out.rows, [&](int i, auto memory) HWY_ATTR {
      Vec<R> sum = clear ? splat(R(0)) : memory.load(&out(i, j));
      if (!clear && !keep) sum = beta.multiply_add(sum, splat(R(0)));
      for (int k = 0; k < x.count; ++k) {
        Vec<R> term = memory.load(&block_cast<const R>(x[k])(i, j));
        if (subtracts && k > 0) term = hn::Neg(term);
        sum = add_only ? hn::Add(sum, term) : alpha.multiply_add(term, sum);
      }
      memory.store(sum, &out(i, j));
    });
  }
}

[[maybe_unused]] Kernels<Combine> combine_simd() { return STARTILE_KERNELS(combine); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void combine_reference(const CombineArguments<T>& arguments, Many<T> x, InOut<T> y) {
  for (int j = 0; j < y.cols; ++j) {
    for (int i = 0; i < y.rows; ++i) combine_entry<T>(arguments, x, y, i, j);
  }
}

STARTILE_IMPLEMENT_SIMD(combine);
STARTILE_IMPLEMENT(combine, reference, cpu, STARTILE_KERNELS(combine_reference));

}  // namespace
}  // namespace startile::detail
#endif
