#include "codelets/dense/equilibration.hpp"

#include <cmath>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/dense/equilibration.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// Both parts of a complex entry get its magnitude.
template <class T>
void magnitudes(const NoArguments& /*none*/, In<T> row_weights, In<T> a, Out<Real<T>> of_rows, Out<Real<T>> of_cols) {
  using R = Real<T>;
  const int count = a.rows * parts<T>;
  std::vector<R> weights(count);
  std::vector<R> largest(count);
  for (int i = 0; i < count; ++i) weights[i] = weight_at(row_weights, i / parts<T>);
  const Vec<R> infinity = splat(static_cast<R>(HUGE_VAL));
  for (int j = 0; j < a.cols; ++j) {
    const auto* column = reinterpret_cast<const R*>(&a(0, j));
    Vec<R> most = splat(R(0));
    for_each_vector<R>(count, [&](int i, auto memory) HWY_ATTR {
      Vec<R> size = hn::Abs(memory.load(column + i));
      if constexpr (is_complex<T>) size = hn::Add(size, swap_parts<R>(size));
      size = hn::IfThenElse(hn::Lt(size, infinity), size, infinity);
      memory.store(hn::Max(size, memory.load(&largest[i])), &largest[i]);
      most = hn::Max(most, hn::Mul(size, memory.load(&weights[i])));
    });
    of_cols[j] = hn::GetLane(hn::MaxOfLanes(Tag<R>(), most));
  }
  for (int i = 0; i < a.rows; ++i) of_rows[i] = largest[i * parts<T>];
}

[[maybe_unused]] Kernels<Magnitudes> magnitudes_simd() { return STARTILE_KERNELS(magnitudes); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void magnitudes_reference(const NoArguments& /*none*/, In<T> row_weights, In<T> a, Out<Real<T>> of_rows,
                          Out<Real<T>> of_cols) {
  std::fill_n(of_rows.data, a.rows, 0);
  std::fill_n(of_cols.data, a.cols, 0);
  for (int j = 0; j < a.cols; ++j) {
    for (int i = 0; i < a.rows; ++i) {
      of_rows[i] = std::max(of_rows[i], magnitude_or_infinity(a(i, j)));
      of_cols[j] = std::max(of_cols[j], magnitude_or_infinity(a(i, j)) * weight_at(row_weights, i));
    }
  }
}

// The compiler's own vectors keep up with the memory.
template <class T, class To = T>
void rescale_reference(const NoArguments& /*none*/, In<T> row_weights, In<T> col_weights, In<T> from, Out<To> to) {
  for (int j = 0; j < from.cols; ++j) {
    const double weight = weight_at(col_weights, j);
    for (int i = 0; i < from.rows; ++i) to(i, j) = rescaled<To>(weight_at(row_weights, i), from(i, j), weight);
  }
}

template <class T>
constexpr RescaleSingle<T>* rescale_single_reference = rescale_reference<T, Single<T>>;

STARTILE_IMPLEMENT_SIMD(magnitudes);
STARTILE_IMPLEMENT(magnitudes, reference, cpu, STARTILE_KERNELS(magnitudes_reference));
STARTILE_IMPLEMENT(rescale, reference, cpu, STARTILE_KERNELS(rescale_reference));
STARTILE_IMPLEMENT(rescale_single, reference, cpu, STARTILE_KERNELS(rescale_single_reference));

}  // namespace
}  // namespace startile::detail
#endif
