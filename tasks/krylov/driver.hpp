// Solves A x = b by any Krylov method, and judges the result. All calls are collective.
#pragma once

#include "tasks/krylov/method.hpp"

namespace startile::detail {

/// How many right-hand sides share a pass over A, if the system takes many.
inline constexpr Index least_group = 4;
inline constexpr Index largest_group = 16;

/// Stands in for solve_column. It may give the system another preconditioner.
template <Scalar T>
using ColumnSolve = std::function<SolveResult(const Matrix<T>& b, Matrix<T>& x, Index column)>;

/// Solves for each column of b. b and x have passed check_arguments, and may be cut and spread in any way.
template <Scalar T>
SolveResult solve(const System<T>& system, const KrylovMethod& method, const Matrix<T>& b, Matrix<T>& x,
                  const SolveOptions& options, const ColumnSolve<T>& instead = {});

/// For normal equations, whose residual is more accurate when it is taken from b − A x. Sets r to that of x, or with
/// null of zero, and returns how much of it rounding can explain.
template <Scalar T>
using NormalResidual = std::function<double(const Matrix<T>* x, Matrix<T>& r)>;

/// Solves for one right-hand side, with vectors that are cut as the system wants them.
template <Scalar T>
SolveResult solve_column(const System<T>& system, const KrylovMethod& method, const Matrix<T>& b, Matrix<T>& x,
                         const SolveOptions& options, Index column, const NormalResidual<T>& normal_residual = {});

}  // namespace startile::detail
