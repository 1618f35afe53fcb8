// Least squares for a matrix whose columns or rows are uneven.
//
// A small residual of the normal equations then says little about x. If the columns are independent, x is unique, so
// they may be scaled to one size; and x is corrected from b − A x until a correction no longer changes it. Otherwise
// scaling would change which solution is the shortest, and none of this applies.
#pragma once

#include "tasks/krylov/driver.hpp"
#include "tasks/least_squares/normal_equations.hpp"

namespace startile::detail {

/// What solving for a known x showed of independent columns.
struct Independence {
  /// It took this many corrections to find that x, so no solution is trusted after fewer.
  int corrections = 0;
  /// Of the normal equations with scaled columns.
  double condition = 0;
};

/// Collective. Nothing if a random x is not recovered from A x: the columns are dependent, or so nearly that it would
/// take several times the iterations of a solve.
template <Scalar T>
std::optional<Independence> test_independence(const NormalEquations<T>& equations, const SolveOptions& options);

/// Collective. As solve_column, for normal equations whose right side has the norm `norm_b`.
template <Scalar T>
SolveResult solve_by_corrections(const NormalEquations<T>& equations, const Independence& independence,
                                 long double norm_b, Matrix<T>& x, const SolveOptions& options, Index column,
                                 const NormalResidual<T>& residual);

}  // namespace startile::detail
