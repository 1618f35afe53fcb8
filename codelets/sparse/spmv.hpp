#pragma once

#include "codelets/registry/codelet.hpp"
#include "codelets/vector/reduce.hpp"
#include "data/sparse/sparse_formats.hpp"

namespace startile::detail {

/// y = A x for the arrays of a HalfBlock, reading each value once for its row and its column. terms = (xᴴy), if given.
template <class T>
using Spmv = void(const HalfFormat&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
                  Out<T> y, Out<Terms> terms);
STARTILE_CODELET(spmv, Spmv)

/// A HalfBlock, one row at a time.
template <class T>
struct HalfRows {
  const std::uint32_t* starts;
  const std::uint16_t* words;
  const T* values;

  [[nodiscard]] STARTILE_HOST_DEVICE const std::uint32_t* offsets() const {
    return reinterpret_cast<const std::uint32_t*>(words);
  }

  /// Calls take(column, value, x[column]) for each k that entry(k, value) has a column for, which is not negative.
  /// A batch is loaded whole before its first use, since a GPU would not move a load ahead of an atomic.
  template <class Entry, class Take>
  STARTILE_HOST_DEVICE static void in_batches(int count, const T* x, Entry entry, Take take) {
    constexpr int batch = sizeof(T) <= 8 ? 7 : 4;
    for (int first = 0; first < count; first += batch) {
      int cols[batch];    // NOLINT(*-avoid-c-arrays): device code
      T factors[batch];   // NOLINT(*-avoid-c-arrays)
      T elements[batch];  // NOLINT(*-avoid-c-arrays)
      for (int k = 0; k < batch; ++k) cols[k] = first + k < count ? entry(first + k, factors[k]) : -1;
      for (int k = 0; k < batch; ++k) elements[k] = cols[k] >= 0 ? x[cols[k]] : T(0);
      for (int k = 0; k < batch; ++k) {
        if (cols[k] >= 0) take(cols[k], factors[k], elements[k]);
      }
    }
  }

  /// Calls add(i, value) for what the row at a position of the slices adds to y, and returns its part of xᴴAx.
  template <HalfFormat Format, class Add>
  STARTILE_HOST_DEVICE double multiply(int position, const T* x, Add add) const {
    constexpr int height = Format == HalfFormat::diagonals ? diagonal_height<T>
                           : Format == HalfFormat::patches ? patch_edge
                                                           : slice_height;
    const Index first = starts[position / height];
    const auto count = static_cast<int>(starts[position / height + 1] - first);
    const int lane = position % height;
    const auto offset = [&](Index k) -> int { return Format == HalfFormat::slices ? words[k] : offsets()[k]; };
    const bool sorted = Format == HalfFormat::slices || Format == HalfFormat::wide_slices;
    const int row = sorted ? position / sorting_window * sorting_window + offset(first + lane) : position;
    const T own = x[row];
    T left = 0;
    T on_diagonal = 0;
    const auto take = [&](int col, T value, T element) {
      left += times(value, element);
      add(col, times(conjugate(value), own));
    };
    if constexpr (Format == HalfFormat::diagonals) {
      on_diagonal = values[(first + count - 1) * height + lane];
      const auto entry = [&](int k, T& value) {
        value = values[(first + k) * height + lane];
        return row - offset(first + k);
      };
      in_batches(count - 1, x, entry, take);
    } else if constexpr (Format == HalfFormat::patches) {
      const auto entry = [&](int k, T& value) {
        value = values[((first + k / height) * height + lane) * height + k % height];
        const int col = offset(first + k / height) + k % height;
        return col <= row ? col : -1;
      };
      in_batches(count * height, x, entry, take);
    } else {
      on_diagonal = values[first + lane];
      const auto entry = [&](int k, T& value) {
        value = values[first + (k + 1) * height + lane];
        return row - offset(first + (k + 1) * height + lane);
      };
      in_batches(count / height - 1, x, entry, take);
    }
    const T sum = left + times(on_diagonal, own);
    add(row, sum);
    return real_product(own, sum + left);
  }
};

/// Calls visit(constant) with the format as a std::integral_constant.
template <class Visit>
void visit_format(HalfFormat format, Visit visit) {
  using enum HalfFormat;
  if (format == diagonals) return visit(std::integral_constant<HalfFormat, diagonals>());
  if (format == patches) return visit(std::integral_constant<HalfFormat, patches>());
  if (format == slices) return visit(std::integral_constant<HalfFormat, slices>());
  visit(std::integral_constant<HalfFormat, wide_slices>());
}

}  // namespace startile::detail
