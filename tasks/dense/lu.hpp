#pragma once

#include "startile/tasks/lu.hpp"
#include "tasks/dense/row_swaps.hpp"
#include "tasks/dense/sweep_monitor.hpp"

namespace startile::detail {

/// As startile::lu, but it does not wait for the last swaps. The checkpoint may be null.
template <Scalar T>
void factor_lu(Matrix<T>& a, RowSwaps& swaps, CheckpointStore* checkpoint);

/// As lu_solve.
template <Scalar T>
void solve_with_lu(View<T> factors, RowSwaps& swaps, Matrix<T>& b);

}  // namespace startile::detail
