#pragma once

#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// For normal equations, whose residual is more accurate when it is taken from b − A x. Sets r to that of x, or with
/// null of zero, and returns how much of it rounding can explain.
template <Scalar T>
using NormalResidual = std::function<double(const Matrix<T>* x, Matrix<T>& r)>;

/// Collective. Solves for one right-hand side, with vectors that are cut as the system wants them.
template <Scalar T>
SolveResult solve_column(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                         Index column, CheckpointStore* checkpoint, const NormalResidual<T>& normal_residual = {});

/// The same for one column of b and x, however those are cut and spread.
template <Scalar T>
SolveResult solve_column_of(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                            Index column, CheckpointStore* checkpoint);

inline Index iteration_limit(const SolveOptions& options, Index unknowns) {
  return options.fixed_iterations.value_or(options.max_iterations.value_or(std::max<Index>(10 * unknowns, 10'000)));
}

}  // namespace startile::detail
