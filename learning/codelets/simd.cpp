// The tuned backend for CPUs. The compiler vectorises the loops over entries, once for each instruction set.
#include <numbers>
#include <numeric>

#include "learning/codelets/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learning/codelets/simd.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "learning/codelets/packed_factor-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::learning::HWY_NAMESPACE {
namespace {

/// 1 / (1 + 2ⁿ exp(r)), where -x = n ln 2 + r. Beyond ±40 it is 0 or 1 for any purpose, so it needs none of the special
/// cases of Highway's Exp, which would double its cost.
template <class Tag, class T = hn::TFromD<Tag>>
HWY_INLINE hn::Vec<Tag> logistic(Tag tag, hn::Vec<Tag> x) {
  using Limits = std::numeric_limits<T>;
  const auto all = [&](double value) HWY_ATTR { return hn::Set(tag, static_cast<T>(value)); };
  x = hn::Min(all(40), hn::Max(all(-40), x));  // in this order, a NaN passes
  // Adding this rounds to a whole number, and leaves the exponent of 2ⁿ in the lowest bits.
  const auto rounder = all(1.5 / Limits::epsilon() + (Limits::max_exponent - 1));
  const auto rounded = hn::NegMulAdd(x, all(std::numbers::log2e), rounder);
  const auto r = hn::MulSub(hn::Sub(rounder, rounded), all(std::numbers::ln2), x);
  const auto power =
      hn::BitCast(tag, hn::ShiftLeft<Limits::digits - 1>(hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded)));
  constexpr int degree = sizeof(T) == 4 ? 6 : 12;
  double coefficient = 1 / std::tgamma(degree + 1.0);
  auto series = all(coefficient);
#pragma GCC unroll 12
  for (int k = degree; k > 0; --k) series = hn::MulAdd(series, r, all(coefficient *= k));
  return hn::Div(all(1), hn::MulAdd(series, power, all(1)));
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> tanh(Tag tag, hn::Vec<Tag> x) {
  return hn::MulSub(logistic(tag, hn::Add(x, x)), hn::Set(tag, 2), hn::Set(tag, 1));
}

/// to = function(from), for at least a whole vector. The two may be one, so the last vector, which may overlap the one
/// before it, is read first.
template <class T, class Function>
HWY_INLINE void map(const T* from, T* to, int count, const Function& function) {
  const hn::ScalableTag<T> tag;
  const auto last = function(tag, hn::LoadU(tag, from + count - lanes<T>));
#pragma GCC unroll 2
  for (int k = 0; k + lanes<T> < count; k += lanes<T>) hn::StoreU(function(tag, hn::LoadU(tag, from + k)), tag, to + k);
  hn::StoreU(last, tag, to + count - lanes<T>);
}

struct Vectors {
  static constexpr Device device = Device::cpu;
  template <class T>
  using Factor = PackedFactor<T>;

  template <class Entry>
  [[gnu::flatten, gnu::noinline]] static void each(int rows, int cols, const Entry& shared) {
    const Entry entry = shared;  // which no store can change
    for (int j = 0; j < cols; ++j) {
#pragma omp simd
      for (int i = 0; i < rows; ++i) entry(i, j);
    }
  }

  /// The compiler has no vector form of exp or tanh. Short passes overlap better than one long chain for each unit.
  template <class T>
  [[gnu::noinline]] static void each(int units, int cols, const AdvanceCell<T>& cell) {
    if (units < lanes<T>) return each<AdvanceCell<T>>(units, cols, cell);
    const auto by_logistic = [](auto tag, auto x) HWY_ATTR { return logistic(tag, x); };
    const auto by_tanh = [](auto tag, auto x) HWY_ATTR { return tanh(tag, x); };
    for (int j = 0; j < cols; ++j) {
      const LstmState<T>& now = cell.now;
      T *i = &now.i(0, j), *f = &now.f(0, j), *g = &now.g(0, j), *o = &now.o(0, j), *c = &now.c(0, j);
      T *tanh_c = &now.tanh_c(0, j), *h = &cell.h(0, j);
      const T* c_before = cell.c_before ? &cell.c_before(0, j) : nullptr;
      map(i, i, 2 * units, by_logistic);
      map(g, g, units, by_tanh);
      map(o, o, units, by_logistic);
#pragma omp simd
      for (int k = 0; k < units; ++k) c[k] = i[k] * g[k] + (c_before != nullptr ? f[k] * c_before[k] : T(0));
      map(c, tanh_c, units, by_tanh);
#pragma omp simd
      for (int k = 0; k < units; ++k) h[k] = o[k] * tanh_c[k];
    }
  }

  /// A term goes to the partial sum that its row names, so the bits depend on no address.
  template <class Term>
  [[gnu::flatten, gnu::noinline]] static void add_up(int rows, int cols, const Term& term, double* total) {
    constexpr int run = 64;
    std::array<double, run> sums{};
    for (int j = 0; j < cols; ++j) {
      for (int top = 0; top < rows; top += run) {
        const int count = std::min(run, rows - top);
#pragma omp simd
        for (int i = 0; i < count; ++i) sums[i] += term(top + i, j);
      }
    }
    *total += std::accumulate(sums.begin(), sums.end(), 0.0);
  }
};

[[maybe_unused]] void implement(bool in_single_precision) {
  in_single_precision ? implement_operations<Vectors, float>("simd") : implement_operations<Vectors, double>("simd");
}

}  // namespace
}  // namespace startile::learning::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::learning {
namespace {
HWY_EXPORT(implement);
}  // namespace

template <class T>
void add_simd_implementations() {
  HWY_DYNAMIC_DISPATCH(implement)(std::is_same_v<T, float>);
}

template void add_simd_implementations<float>();
template void add_simd_implementations<double>();

}  // namespace startile::learning
#endif
