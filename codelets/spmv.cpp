#include "codelets/spmv.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/spmv.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// Sums of products of interleaved Ts, element by element, for a few vectors side by side.
template <class T>
class RowSums {
 public:
  using R = Real<T>;
  static constexpr int vectors = 4;
  static constexpr int rows = vectors * lanes<R> / parts<T>;

  HWY_INLINE RowSums() {
    for (int v = 0; v < vectors; ++v) straight_[v] = crossed_[v] = splat(R(0));
  }

  template <bool Conjugated>
  HWY_INLINE void add(const T* a, const T* x) {
    for (int v = 0; v < vectors; ++v) {
      Vec<R> value = load(a, v);
      if constexpr (is_complex<T> && Conjugated) value = hn::Mul(value, alternate<R>(1, -1));
      straight_[v] = hn::MulAdd(value, load(x, v), straight_[v]);
      if constexpr (is_complex<T>) crossed_[v] = hn::MulAdd(value, swap_parts<R>(load(x, v)), crossed_[v]);
    }
  }

  HWY_INLINE void store(const T* x, T* y, ProductSum<R>& xy) const {
    for (int v = 0; v < vectors; ++v) {
      Vec<R> sum = straight_[v];
      if constexpr (is_complex<T>) {
        sum = hn::OddEven(hn::Add(crossed_[v], swap_parts<R>(crossed_[v])), hn::Sub(sum, swap_parts<R>(sum)));
      }
      Whole().store(sum, reinterpret_cast<R*>(y) + v * lanes<R>);
      xy.add(load(x, v), sum);
    }
  }

 private:
  static HWY_INLINE Vec<R> load(const T* from, int v) {
    return Whole().load(reinterpret_cast<const R*>(from) + v * lanes<R>);
  }

  std::array<Vec<R>, vectors> straight_;
  std::array<Vec<R>, vectors> crossed_;
};

template <class T>
void spmv_diagonals(const Diagonals& diagonals, In<T> values, In<T> x, Out<T> y, Out<Terms> terms) {
  constexpr int step = RowSums<T>::rows;
  constexpr int line = 64 / sizeof(T);
  const int* offsets = diagonals.offsets;
  const Index stride = diagonals.stride;
  ProductSum<Real<T>> xy;
  double xy_at_edges = 0;
  // The diagonals that reach into these rows from the left and from the right; each is a prefix of all.
  int left = 1;
  int right = diagonals.count;
  for (int top = 0; top < x.rows; top += step) {
    while (left < diagonals.count && offsets[left] < top + step) ++left;
    while (offsets[right - 1] >= x.rows - top) --right;
    if (offsets[left - 1] > top || offsets[right - 1] > x.rows - top - step) {  // one of them ends here
      for (int row = top; row < std::min(top + step, x.rows); ++row) {
        xy_at_edges += diagonals_row<T>(diagonals, values.data, x, y.data, row);
      }
      continue;
    }
    RowSums<T> sums;
    for (int k = 0; k < right; ++k) {
      const T* diagonal = values.data + k * stride + top + offsets[k];
      for (int i = 0; i < step; i += line) hwy::Prefetch(diagonal + i + 8 * line);
      sums.template add<true>(diagonal, &x[top + offsets[k]]);
    }
    for (int k = 1; k < left; ++k) sums.template add<false>(values.data + k * stride + top, &x[top - offsets[k]]);
    sums.store(&x[top], &y[top], xy);
  }
  if (terms) *terms = {{xy.total() + xy_at_edges}};
}

/// A slice's rows go side by side, which gives the processor independent sums and a loop that it can predict.
template <class Offset, class T>
double multiply_slices(const std::uint32_t* starts, const Offset* offsets, const T* values, Block<const T> x, T* y) {
  constexpr int height = Slices::height;

  double xy = 0;
  for (int top = 0; top < x.rows; top += Slices::window) {
    const int rows = std::min(Slices::window, x.rows - top);
    std::fill_n(y + top, rows, T(0));
    for (const std::uint32_t* end = starts + ceil_div(rows, height); starts != end; ++starts) {
      std::array<Index, height> row;
      std::array<T, height> own;
      std::array<T, height> left{};
      for (int r = 0; r < height; ++r) own[r] = x[row[r] = top + offsets[starts[0] + r]];
      for (Index k = starts[0] + height; k < starts[1]; k += height) {
        hwy::Prefetch(values + k + 256);
        hwy::Prefetch(offsets + k + 256);
#pragma GCC unroll 4
        for (int r = 0; r < height; ++r) {
          const Index col = row[r] - offsets[k + r];
          const T value = values[k + r];
          left[r] += times(value, x[col]);
          y[col] += times(conjugate(value), own[r]);
        }
      }
      double slice_xy = 0;
      for (int r = 0; r < height; ++r) {
        const T sum = left[r] + real_part(values[starts[0] + r]) * own[r];
        y[row[r]] += sum;
        slice_xy += real_product(own[r], sum + left[r]);
      }
      xy += slice_xy;
    }
  }
  return xy;
}

template <class T>
void spmv_slices(const Slices& slices, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
                 Out<T> y, Out<Terms> terms) {
  const auto* wide = reinterpret_cast<const std::uint32_t*>(offsets.data);
  const double xy = slices.wide ? multiply_slices<std::uint32_t, T>(starts.data, wide, values.data, x, y.data)
                                : multiply_slices<std::uint16_t, T>(starts.data, offsets.data, values.data, x, y.data);
  if (terms) *terms = {{xy}};
}

[[maybe_unused]] Kernels<SpmvDiagonals> spmv_diagonals_simd() { return STARTILE_KERNELS(spmv_diagonals); }
[[maybe_unused]] Kernels<SpmvSlices> spmv_slices_simd() { return STARTILE_KERNELS(spmv_slices); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void spmv_diagonals_reference(const Diagonals& diagonals, In<T> values, In<T> x, Out<T> y, Out<Terms> terms) {
  double xy = 0;
  for (int row = 0; row < x.rows; ++row) xy += diagonals_row<T>(diagonals, values.data, x, y.data, row);
  if (terms) *terms = {{xy}};
}

template <class T>
void spmv_slices_reference(const Slices& slices, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                           In<T> x, Out<T> y, Out<Terms> terms) {
  std::fill_n(y.data, y.rows, T(0));
  double xy = 0;
  for (int position = 0; position < x.rows; ++position) {
    xy += slices_row(slices, starts.data, offsets.data, values.data, x.data, position,
                     [&](int i, T value) { y[i] += value; });
  }
  if (terms) *terms = {{xy}};
}

STARTILE_IMPLEMENT_SIMD(spmv_diagonals);
STARTILE_IMPLEMENT_SIMD(spmv_slices);
STARTILE_IMPLEMENT(spmv_diagonals, reference, cpu, STARTILE_KERNELS(spmv_diagonals_reference));
STARTILE_IMPLEMENT(spmv_slices, reference, cpu, STARTILE_KERNELS(spmv_slices_reference));

}  // namespace
}  // namespace startile::detail
#endif
