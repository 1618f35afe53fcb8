// What Highway kernels share. Like them, this file is compiled once for each instruction set.
#if defined(STARTILE_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STARTILE_SIMD_INL
#undef STARTILE_SIMD_INL
#else
#define STARTILE_SIMD_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "codelets/registry/codelet.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class R>
using Tag = hn::ScalableTag<R>;
template <class R>
using Vec = hn::Vec<Tag<R>>;
template <class R>
inline constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag<R>()));

/// Loads and stores whole vectors.
struct Whole {
  template <class R>
  HWY_INLINE Vec<R> load(const R* from) const {
    return hn::LoadU(Tag<R>(), from);
  }
  template <class R>
  HWY_INLINE void store(Vec<R> value, R* to) const {
    hn::StoreU(value, Tag<R>(), to);
  }
};

/// Loads and stores the first `count` lanes; the others load as zero.
struct Partial {
  int count;

  template <class R>
  HWY_INLINE Vec<R> load(const R* from) const {
    std::array<R, lanes<R>> padded{};
    std::copy_n(from, count, padded.begin());
    return hn::LoadU(Tag<R>(), padded.data());
  }
  template <class R>
  HWY_INLINE void store(Vec<R> value, R* to) const {
    std::array<R, lanes<R>> padded;
    hn::StoreU(value, Tag<R>(), padded.data());
    std::copy_n(padded.begin(), count, to);
  }
};

/// Calls step(i, memory) at each vector of [0, count). Nothing depends on alignment, so neither do the bits.
template <class R, class Step>
HWY_INLINE void for_each_vector(int count, Step step) {
  int i = 0;
  for (; i + lanes<R> <= count; i += lanes<R>) step(i, Whole{});
  if (i < count) step(i, Partial{count - i});
}

template <class R>
HWY_INLINE Vec<R> splat(R value) {
  return hn::Set(Tag<R>(), value);
}

template <class R>
HWY_INLINE R sum_lanes(Vec<R> vector) {
  return hn::GetLane(hn::SumOfLanes(Tag<R>(), vector));
}

/// (even, odd, even, odd, ...).
template <class R>
HWY_INLINE Vec<R> alternate(R even, R odd) {
  return hn::OddEven(splat(odd), splat(even));
}

/// Exchanges the real and imaginary parts of interleaved complex numbers.
template <class R>
HWY_INLINE Vec<R> swap_parts(Vec<R> vector) {
  return hn::Reverse2(Tag<R>(), vector);
}

/// sum + a x, or sum + conj(a) x, for interleaved Ts.
template <class T, bool Conjugated, class V>
HWY_INLINE V multiply_add(V a, V x, V sum) {
  if constexpr (is_complex<T>) {
    const hn::DFromV<V> tag;
    const V signs = hn::OddEven(hn::Set(tag, Conjugated ? -1 : 1), hn::Set(tag, Conjugated ? 1 : -1));
    return hn::MulAdd(hn::Mul(hn::DupOdd(a), signs), hn::Reverse2(tag, x), hn::MulAdd(hn::DupEven(a), x, sum));
  } else {
    return hn::MulAdd(a, x, sum);
  }
}

/// Multiplies interleaved Ts by one T.
template <class T>
struct Multiplier {
  using R = Real<T>;
  Vec<R> real;
  Vec<R> imaginary;

  static HWY_INLINE Multiplier by(T factor) {
    return {splat(real_part(factor)), alternate(-imaginary_part(factor), imaginary_part(factor))};
  }

  [[nodiscard]] HWY_INLINE Vec<R> multiply_add(Vec<R> x, Vec<R> sum) const {
    sum = hn::MulAdd(x, real, sum);
    if constexpr (is_complex<T>) sum = hn::MulAdd(swap_parts<R>(x), imaginary, sum);
    return sum;
  }
};

/// A sum of products in double precision, so that single-precision terms neither overflow nor vanish.
template <class R>
class ProductSum {
 public:
  HWY_INLINE ProductSum() : low_(splat(0.0)), high_(splat(0.0)) {}

  HWY_INLINE void add(Vec<R> x, Vec<R> y) {
    if constexpr (std::is_same_v<R, double>) {
      low_ = hn::MulAdd(x, y, low_);
    } else {
      const Tag<double> wide;
      const hn::Half<Tag<R>> half;
      low_ = hn::MulAdd(hn::PromoteTo(wide, hn::LowerHalf(half, x)), hn::PromoteTo(wide, hn::LowerHalf(half, y)), low_);
      high_ =
          hn::MulAdd(hn::PromoteTo(wide, hn::UpperHalf(half, x)), hn::PromoteTo(wide, hn::UpperHalf(half, y)), high_);
    }
  }

  [[nodiscard]] HWY_INLINE double total() const { return sum_lanes<double>(hn::Add(low_, high_)); }

 private:
  Vec<double> low_;
  Vec<double> high_;
};

/// xᴴy in double precision, for interleaved Ts.
template <class T>
class InnerProduct {
  using R = Real<T>;

 public:
  HWY_INLINE InnerProduct() = default;

  HWY_INLINE void add(Vec<R> x, Vec<R> y) {
    real_.add(x, y);
    if constexpr (is_complex<T>) imaginary_.add(hn::Mul(x, alternate<R>(1, -1)), swap_parts<R>(y));
  }

  [[nodiscard]] HWY_INLINE double real() const { return real_.total(); }
  [[nodiscard]] HWY_INLINE double imaginary() const { return imaginary_.total(); }

 private:
  ProductSum<R> real_;
  ProductSum<R> imaginary_;
};

}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#ifndef STARTILE_IMPLEMENT_SIMD
/// Adds the kernels that each instruction set's CODELET_simd() returns, choosing the best that the CPU has.
#define STARTILE_IMPLEMENT_SIMD(CODELET) \
  HWY_EXPORT(CODELET##_simd);            \
  STARTILE_IMPLEMENT(CODELET, simd, cpu, HWY_DYNAMIC_DISPATCH(CODELET##_simd)())
#endif
