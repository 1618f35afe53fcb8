#pragma once

#include "codelets/sparse/rows_view.hpp"

namespace startile::detail {

/// z = (I + L)⁻ᴴ D⁻¹ (I + L)⁻¹ r, with the arrays of an LdlFactor. `offsets` and `values` are left out if L is empty.
template <class T>
using LdlSolve = void(const RowsFormat&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                      In<Real<T>> inverses, In<int> order, In<int> level_ends, In<T> r, Out<T> z);
STARTILE_CODELET(ldl_solve, LdlSolve)

}  // namespace startile::detail
