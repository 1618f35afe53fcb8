#pragma once

#include "codelets/codelet.hpp"
#include "codelets/reduce.hpp"
#include "data/sparse_formats.hpp"

namespace startile::detail {

/// y = A x for the arrays of a HalfBlock, reading each value once for its row and its column. terms = (xᴴy), if given.
template <class T>
using Spmv = void(const HalfFormat&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
                  Out<T> y, Out<Terms> terms);
STARTILE_CODELET(spmv, Spmv)

/// A HalfBlock, one row at a time.
template <class T>
struct HalfRows {
  HalfFormat format;
  const std::uint32_t* starts;
  const std::uint16_t* words;
  const T* values;

  [[nodiscard]] STARTILE_HOST_DEVICE const std::uint32_t* offsets() const {
    return reinterpret_cast<const std::uint32_t*>(words);
  }

  /// Calls add(i, value) for what the row at a position of the slices adds to y, and returns its part of xᴴAx.
  template <class Add>
  STARTILE_HOST_DEVICE double multiply(int position, const T* x, Add add) const {
    int row = position;
    T left = 0;
    T on_diagonal = 0;
    const auto take = [&](int col, T value) {
      left += times(value, x[col]);
      add(col, times(conjugate(value), x[row]));
    };
    if (format == HalfFormat::diagonals) {
      constexpr int height = diagonal_height<T>;
      Index k = starts[row / height];
      for (; offsets()[k] > 0; ++k) {
        const int col = row - static_cast<int>(offsets()[k]);
        if (col >= 0) take(col, values[k * height + row % height]);
      }
      on_diagonal = values[k * height + row % height];
    } else if (format == HalfFormat::patches) {
      for (Index k = starts[row / patch_edge]; k < starts[row / patch_edge + 1]; ++k) {
        const auto first = static_cast<int>(offsets()[k]);
        const T* line = values + (k * patch_edge + row % patch_edge) * patch_edge;
        for (int c = 0; c < patch_edge && first + c <= row; ++c) take(first + c, line[c]);
      }
    } else {
      const auto offset = [&](Index k) -> int { return format == HalfFormat::slices ? words[k] : offsets()[k]; };
      Index k = starts[position / slice_height] + position % slice_height;
      row = position / sorting_window * sorting_window + offset(k);
      on_diagonal = values[k];
      while ((k += slice_height) < starts[position / slice_height + 1]) take(row - offset(k), values[k]);
    }
    const T sum = left + times(on_diagonal, x[row]);
    add(row, sum);
    return real_product(x[row], sum + left);
  }
};

}  // namespace startile::detail
