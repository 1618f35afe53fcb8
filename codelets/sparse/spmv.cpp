#include "codelets/sparse/spmv.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/sparse/spmv.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// The rows from `top` to before `bottom` one by one, for slices that reach past the block's edges.
template <HalfFormat Format, class T>
double multiply_at_edge(const HalfRows<T>& a, int top, int bottom, const T* x, T* y) {
  double xy = 0;
  std::fill(y + top, y + bottom, T(0));
  for (int row = top; row < bottom; ++row)
    xy += a.template multiply<Format>(row, x, [y](int i, T value) { y[i] += value; });
  return xy;
}

/// One whole slice of diagonals, none of which leaves the block. x and y point at its first row.
template <class T, class R = Real<T>>
HWY_INLINE void multiply_diagonal_slice(const std::uint32_t* offsets, int count, const R* values, const R* x, R* y,
                                        ProductSum<R>& xy) {
  constexpr int length = diagonal_height<T> * parts<T>;
  constexpr int vectors = length / lanes<R>;
  constexpr int line = 64 / sizeof(R);
  const Whole memory;
  std::array<Vec<R>, vectors> left;
  for (int v = 0; v < vectors; ++v) memory.store(left[v] = splat(R(0)), y + v * lanes<R>);
  for (int k = 0; k + 1 < count; ++k, values += length) {
    const Index back = Index{offsets[k]} * parts<T>;
    for (int i = 0; i < length; i += line) hwy::Prefetch(values + i + 16 * line);
#pragma GCC unroll 16
    for (int v = 0; v < vectors; ++v) {
      const int i = v * lanes<R>;
      const Vec<R> value = memory.load(values + i);
      left[v] = multiply_add<T, false>(value, memory.load(x - back + i), left[v]);
      memory.store(multiply_add<T, true>(value, memory.load(x + i), memory.load(y - back + i)), y - back + i);
    }
  }
  for (int i = 0; i < length; i += line) hwy::Prefetch(values + i + 16 * line);

#pragma GCC unroll 16
  for (int v = 0; v < vectors; ++v) {
    const int i = v * lanes<R>;
    const Vec<R> sum = multiply_add<T, false>(memory.load(values + i), memory.load(x + i), left[v]);
    memory.store(hn::Add(sum, memory.load(y + i)), y + i);
    xy.add(memory.load(x + i), hn::Add(sum, left[v]));
  }
}

template <class T>
double multiply_diagonals(const HalfRows<T>& a, Block<const T> x, Block<T> y) {
  constexpr int height = diagonal_height<T>;
  ProductSum<Real<T>> xy;
  double xy_at_edges = 0;
  for (int top = 0; top < x.rows; top += height) {
    const Index first = a.starts[top / height];
    if (top + height > x.rows || a.offsets()[first] > static_cast<std::uint32_t>(top)) {
      xy_at_edges += multiply_at_edge<HalfFormat::diagonals>(a, top, std::min(top + height, x.rows), x.data, y.data);
      continue;
    }
    multiply_diagonal_slice<T>(a.offsets() + first, static_cast<int>(a.starts[top / height + 1] - first),
                               reinterpret_cast<const Real<T>*>(a.values + first * height), reals(x) + top * parts<T>,
                               reals(y) + top * parts<T>, xy);
  }
  return xy.total() + xy_at_edges;
}

template <class T>
double multiply_patches(const HalfRows<T>& a, Block<const T> x, Block<T> y) {
  using R = Real<T>;
  constexpr int width = patch_edge * parts<T>;
  constexpr hn::CappedTag<R, width> tag;
  constexpr auto step = static_cast<int>(hn::MaxLanes(tag));
  const int whole = x.rows / patch_edge * patch_edge;
  double xy = 0;
  for (int top = 0; top < whole; top += patch_edge) {
    std::array<hn::Vec<decltype(tag)>, patch_edge> own;
    std::array<hn::Vec<decltype(tag)>, patch_edge> left;
    for (int r = 0; r < patch_edge; ++r) {
      own[r] = hn::Set(tag, real_part(x[top + r]));
      if constexpr (is_complex<T>) own[r] = hn::OddEven(hn::Set(tag, x[top + r].imag()), own[r]);
      left[r] = hn::Zero(tag);
    }
    for (int i = 0; i < width; i += step) hn::StoreU(hn::Zero(tag), tag, reals(y) + top * parts<T> + i);
    for (Index k = a.starts[top / patch_edge]; k < a.starts[top / patch_edge + 1]; ++k) {
      const R* patch = reinterpret_cast<const R*>(a.values) + k * patch_edge * width;
      for (int i = 0; i < width; i += step) {
        const Index col = Index{a.offsets()[k]} * parts<T> + i;
        const auto there = hn::LoadU(tag, reals(x) + col);
        auto mirrored = hn::LoadU(tag, reals(y) + col);
#pragma GCC unroll 4
        for (int r = 0; r < patch_edge; ++r) {
          const auto values = hn::LoadU(tag, patch + r * width + i);
          left[r] = multiply_add<T, false>(values, there, left[r]);
          mirrored = multiply_add<T, true>(values, own[r], mirrored);
        }
        hn::StoreU(mirrored, tag, reals(y) + col);
      }
    }
    double slice_xy = 0;
    for (int r = 0; r < patch_edge; ++r) {
      std::array<R, step> terms;
      hn::StoreU(left[r], tag, terms.data());
      T sum = 0;
      for (int i = 0; i < step; i += parts<T>) sum += from_parts<T>(terms[i], terms[i + parts<T> - 1]);
      y[top + r] += sum;
      slice_xy += real_product(x[top + r], sum);
    }
    xy += 2 * slice_xy;
  }
  return xy + multiply_at_edge<HalfFormat::patches>(a, whole, x.rows, x.data, y.data);
}

/// A slice's rows go side by side, which gives the processor independent sums and a loop that it can predict.
/// Vectors gain nothing here: every load and store has an address of its own.
template <class Offset, class T>
double multiply_slices(const std::uint32_t* starts, const Offset* offsets, const T* values, Block<const T> x, T* y) {
  constexpr int height = slice_height;
  double xy = 0;
  for (int top = 0; top < x.rows; top += sorting_window) {
    const int rows = std::min(sorting_window, x.rows - top);
    std::fill_n(y + top, rows, T(0));
    for (const std::uint32_t* end = starts + ceil_div(rows, height); starts != end; ++starts) {
      std::array<Index, height> row;
      std::array<T, height> own;
      std::array<T, height> left{};
      for (int r = 0; r < height; ++r) own[r] = x[row[r] = top + offsets[starts[0] + r]];
      for (Index k = starts[0] + height; k < starts[1]; k += height) {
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
void spmv(const HalfFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
          Out<T> y, Out<Terms> terms) {
  const HalfRows<T> a{starts.data, offsets.data, values.data};
  const double xy = format == HalfFormat::diagonals ? multiply_diagonals<T>(a, x, y)
                    : format == HalfFormat::patches ? multiply_patches<T>(a, x, y)
                    : format == HalfFormat::slices
                        ? multiply_slices<std::uint16_t, T>(a.starts, a.words, a.values, x, y.data)
                        : multiply_slices<std::uint32_t, T>(a.starts, a.offsets(), a.values, x, y.data);
  if (terms) *terms = {{xy}};
}

[[maybe_unused]] Kernels<Spmv> spmv_simd() { return STARTILE_KERNELS(spmv); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void spmv_reference(const HalfFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                    In<T> x, Out<T> y, Out<Terms> terms) {
  const HalfRows<T> a{starts.data, offsets.data, values.data};
  std::fill_n(y.data, y.rows, T(0));
  double xy = 0;
  visit_format(format, [&](auto constant) {
    for (int k = 0; k < x.rows; ++k) {
      xy += a.template multiply<decltype(constant)::value>(k, x.data, [&](int i, T value) { y[i] += value; });
    }
  });
  if (terms) *terms = {{xy}};
}

STARTILE_IMPLEMENT_SIMD(spmv);
STARTILE_IMPLEMENT(spmv, reference, cpu, STARTILE_KERNELS(spmv_reference));

}  // namespace
}  // namespace startile::detail
#endif
