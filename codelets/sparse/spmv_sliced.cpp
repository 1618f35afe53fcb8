#include "codelets/sparse/spmv_sliced.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/sparse/spmv_sliced.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// The eight rows of a slice, as interleaved reals.
template <class T>
struct SliceLanes {
  using R = Real<T>;
  static constexpr int length = rows_per_slice * parts<T>;
  static constexpr hn::CappedTag<R, length> tag{};
  static constexpr auto width = static_cast<int>(hn::MaxLanes(tag));
  using Vector = hn::Vec<decltype(tag)>;

  /// The elements of x for one vector. A gather instruction is no quicker than single loads.
  template <class Word>
  static HWY_INLINE Vector gather(const T* x, const Word* columns) {
    std::array<T, width / parts<T>> elements;
    for (std::size_t k = 0; k < elements.size(); ++k) elements[k] = x[columns[k]];
    return hn::LoadU(tag, reinterpret_cast<const R*>(elements.data()));
  }

  /// Adds the slice's steps. elements(step, row) gives those of x for the vector that starts at a row.
  template <class Elements>
  HWY_INLINE void add(const T* values, int steps, Elements elements) {
    for (int step = 0; step < steps; ++step, values += rows_per_slice) {
      hwy::Prefetch(values + 1536 / sizeof(T));
      for (int i = 0; i < length; i += width) {
        const Vector value = hn::LoadU(tag, reinterpret_cast<const R*>(values) + i);
        sums[i / width] = multiply_add<T, false>(value, elements(step, i / parts<T>), sums[i / width]);
      }
    }
  }

  std::array<Vector, length / width> sums;
};

template <class T>
void spmv_sliced(const SlicedArguments& factors, In<Slice> slices, In<std::uint16_t> words, In<T> values, In<T> x,
                 In<T> u, In<T> v, Out<T> y) {
  using Lanes = SliceLanes<T>;
  using R = Real<T>;
  constexpr auto tag = Lanes::tag;
  const auto alpha = hn::Set(tag, static_cast<R>(factors.alpha));
  const auto beta = hn::Set(tag, static_cast<R>(factors.beta));
  const auto gamma = hn::Set(tag, static_cast<R>(factors.gamma));
  const int whole = y.rows / rows_per_slice;
  for (int s = 0; s < whole; ++s) {
    const Slice slice = slices[s];
    const auto steps = static_cast<int>(slices[s + 1].step - slice.step);
    const T* own = values.data + Index{slice.step} * rows_per_slice;
    const std::uint16_t* narrow = words.data + slice.word;
    const int* wide = reinterpret_cast<const int*>(narrow);
    const T* base = x.data + slice.base;
    Lanes lanes;
    lanes.sums.fill(hn::Zero(tag));
    if (slice.kind == SliceKind::diagonals) {
      lanes.add(own, steps,
                [&](int step, int row) { return hn::LoadU(tag, reinterpret_cast<const R*>(base + wide[step] + row)); });
    } else if (slice.kind == SliceKind::narrow) {
      lanes.add(own, steps,
                [&](int step, int row) { return Lanes::gather(base, narrow + step * rows_per_slice + row); });
    } else {
      lanes.add(own, steps, [&](int step, int row) { return Lanes::gather(base, wide + step * rows_per_slice + row); });
    }
    for (int i = 0; i < Lanes::length; i += Lanes::width) {
      const Index at = Index{s} * Lanes::length + i;
      auto result = hn::Mul(alpha, lanes.sums[i / Lanes::width]);
      if (u) result = hn::MulAdd(beta, hn::LoadU(tag, reals(u) + at), result);
      if (v) result = hn::MulAdd(gamma, hn::LoadU(tag, reals(v) + at), result);
      hn::StoreU(result, tag, reals(y) + at);
    }
  }
  const SlicedProduct<T> rest{factors, slices.data, words.data, values.data, x.data, u.data, v.data, y.data};
  for (int row = whole * rows_per_slice; row < y.rows; ++row) rest.finish(row, rest.sum(row));
}

[[maybe_unused]] Kernels<SpmvSliced> spmv_sliced_simd() { return STARTILE_KERNELS(spmv_sliced); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void spmv_sliced_reference(const SlicedArguments& factors, In<Slice> slices, In<std::uint16_t> words, In<T> values,
                           In<T> x, In<T> u, In<T> v, Out<T> y) {
  const SlicedProduct<T> product{factors, slices.data, words.data, values.data, x.data, u.data, v.data, y.data};
  for (int row = 0; row < y.rows; ++row) product.finish(row, product.sum(row));
}

STARTILE_IMPLEMENT_SIMD(spmv_sliced);
STARTILE_IMPLEMENT(spmv_sliced, reference, cpu, STARTILE_KERNELS(spmv_sliced_reference));

}  // namespace
}  // namespace startile::detail
#endif
