#pragma once

#include "codelets/registry/codelet.hpp"
#include "data/sparse/packed_rows.hpp"

namespace startile::detail {

/// A PackedRows, with offsets of one type.
template <class Offset, class T = double>
struct RowsView {
  const std::uint32_t* starts;
  const Offset* offsets;
  const T* values;
  int shift;

  [[nodiscard]] STARTILE_HOST_DEVICE Index column(int anchor, Index k) const {
    return Index{anchor} + shift + offsets[k];
  }

  /// The sum over every `step`th entry of a row, from its `first`.
  [[nodiscard]] STARTILE_HOST_DEVICE T sum(int row, int anchor, const T* x, int first = 0, int step = 1) const {
    T sum = 0;
    for (Index k = Index{starts[row]} + first; k < starts[row + 1]; k += step)
      sum += times(values[k], x[column(anchor, k)]);
    return sum;
  }
};

/// Calls visit(RowsView).
template <class T, class Visit>
void visit_rows(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, Block<const T> values,
                Visit visit) {
  if (!format.wide) return visit(RowsView<std::uint16_t, T>{starts.data, offsets.data, values.data, format.shift});
  visit(RowsView<int, T>{starts.data, reinterpret_cast<const int*>(offsets.data), values.data, format.shift});
}

}  // namespace startile::detail
