#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// z = (I + L)⁻ᴴ D⁻¹ (I + L)⁻¹ r, with the arrays of an LdlFactor. `columns` and `values` are left out if L is empty.
template <class T>
using LdlSolve = void(const NoArguments&, In<int> starts, In<int> columns, In<T> values, In<Real<T>> inverses,
                      In<int> order, In<int> level_ends, In<T> r, Out<T> z);
STARTILE_CODELET(ldl_solve, LdlSolve)

template <class T>
struct LdlRows {
  const int* starts;
  const int* columns;
  const T* values;
};

}  // namespace startile::detail
