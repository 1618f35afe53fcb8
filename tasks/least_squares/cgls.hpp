#pragma once

#include "startile/tasks/least_squares.hpp"
#include "tasks/least_squares/normal_equations.hpp"

namespace startile::detail {

struct CglsResult : LeastSquaresResult {
  /// The columns that were solved within one task each, and their iterations together.
  Index fused_columns = 0;
  Index fused_iterations = 0;
};

/// Collective. A problem of one panel is solved in fused tasks, unless a monitor or a checkpoint wants to follow it.
template <Scalar T>
CglsResult solve(const NormalEquations<T>& equations, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options);

}  // namespace startile::detail
