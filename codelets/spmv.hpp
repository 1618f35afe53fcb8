// y = A x for the diagonal block of a Hermitian sparse matrix, from its lower triangle. terms = (xᴴy), if asked for.
#pragma once

#include "codelets/codelet.hpp"
#include "codelets/reduce.hpp"
#include "data/sparse_formats.hpp"

namespace startile::detail {

/// Each value is read twice, the second time from the cache.
template <class T>
using SpmvDiagonals = void(const Diagonals&, In<T> values, In<T> x, Out<T> y, Out<Terms> terms);
STARTILE_CODELET(spmv_diagonals, SpmvDiagonals)

/// Each value is read once, for its row and for its column.
template <class T>
using SpmvSlices = void(const Slices&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
                        Out<T> y, Out<Terms> terms);
STARTILE_CODELET(spmv_slices, SpmvSlices)

/// Sets y[row], and returns its term of xᴴy.
template <class T>
STARTILE_HOST_DEVICE double diagonals_row(const Diagonals& diagonals, const T* values, Block<const T> x, T* y,
                                          int row) {
  T sum = 0;
  for (int k = 0; k < diagonals.count; ++k) {
    const int offset = diagonals.offsets[k];
    const T* diagonal = values + Index{k} * diagonals.stride;
    if (offset <= row) sum += times(diagonal[row], x[row - offset]);
    if (k > 0 && offset < x.rows - row) sum += times(conjugate(diagonal[row + offset]), x[row + offset]);
  }
  y[row] = sum;
  return real_product(x[row], sum);
}

/// Calls add(i, value) for what one row of the slices adds to y, and returns its part of xᴴAx.
template <class T, class Add>
STARTILE_HOST_DEVICE double slices_row(Slices slices, const std::uint32_t* starts, const std::uint16_t* words,
                                       const T* values, const T* x, int position, Add add) {
  const auto offset = [&](std::uint32_t k) -> int {
    return slices.wide ? reinterpret_cast<const std::uint32_t*>(words)[k] : words[k];
  };
  const int slice = position / Slices::height;
  const std::uint32_t first = starts[slice] + position % Slices::height;
  const int row = position / Slices::window * Slices::window + offset(first);
  T left = 0;
  for (std::uint32_t k = first + Slices::height; k < starts[slice + 1]; k += Slices::height) {
    left += times(values[k], x[row - offset(k)]);
    add(row - offset(k), times(conjugate(values[k]), x[row]));
  }
  const T sum = left + times(values[first], x[row]);
  add(row, sum);
  return real_product(x[row], sum + left);
}

}  // namespace startile::detail
