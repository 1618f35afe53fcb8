#pragma once

#include "codelets/codelet.hpp"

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

  STARTILE_HOST_DEVICE void forward(int row, const T* r, T* z) const {
    T sum = r[row];
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum -= times(values[k], z[columns[k]]);
    z[row] = sum;
  }

  /// Calls add(i, value) for what a row, whose `solved` element is final, takes from the rows above it.
  template <class Add>
  STARTILE_HOST_DEVICE void backward(int row, T solved, Add add) const {
    for (int k = starts[row + 1] - 1; k >= starts[row]; --k) add(columns[k], times(conjugate(values[k]), -solved));
  }
};

/// The solve by levels, shared among `step` threads that wait for each other in `meet`; this is thread `first`.
template <class T, class Add, class Meet>
STARTILE_HOST_DEVICE void ldl_solve_by_levels(const LdlRows<T>& l, const Real<T>* inverses, Block<const int> order,
                                              Block<const int> level_ends, const T* r, T* z, int first, int step,
                                              Add add, Meet meet) {
  const auto level_start = [&](int level) { return level == 0 ? 0 : level_ends[level - 1]; };
  for (int level = 0; level < level_ends.rows; ++level) {
    for (int k = level_start(level) + first; k < level_ends[level]; k += step) l.forward(order[k], r, z);
    meet();
  }
  for (int row = first; row < order.rows; row += step) z[row] *= inverses[row];
  for (int level = level_ends.rows - 1; level > 0; --level) {
    meet();
    for (int k = level_start(level) + first; k < level_ends[level]; k += step) l.backward(order[k], z[order[k]], add);
  }
}

}  // namespace startile::detail
