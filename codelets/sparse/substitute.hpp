#pragma once

#include "codelets/sparse/rows_view.hpp"

namespace startile::detail {

struct SubstituteArguments {
  RowsFormat format;
  bool is_upper = false;
};

/// z = (I + T)⁻¹ (factors ∘ r), with the arrays of a SolvableTriangle T. Missing factors are ones, and a missing r is z
/// itself. `offsets` and `values` are left out if T is empty, and only a GPU needs the levels.
template <class T>
using Substitute = void(const SubstituteArguments&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                        In<int> order, In<int> level_ends, In<T> factors, In<T> r, InOut<T> z);
STARTILE_CODELET(substitute, Substitute)

/// What a row starts from.
template <class T>
STARTILE_HOST_DEVICE T right_side_entry(const T* factors, const T* r, const T* z, int row) {
  const T entry = (r != nullptr ? r : z)[row];
  return factors != nullptr ? times(factors[row], entry) : entry;
}

}  // namespace startile::detail
