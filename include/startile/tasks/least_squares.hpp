#pragma once

#include <vector>

#include "startile/tasks/cg.hpp"

namespace startile {

/// Its relative residual is that of the normal equations, ‖Aᴴ(b − A x) − λ² x‖ / ‖Aᴴb‖, and the tolerances are for
/// that. The condition estimate is of A with its damping, and is NaN for a problem small enough to be solved in one
/// task.
struct LeastSquaresResult : SolveResult {
  /// ‖b − A x‖, the largest among the columns.
  double residual_norm = std::numeric_limits<double>::quiet_NaN();
};

/// Collective. Minimises ‖A x − b‖² + λ² ‖x‖² for λ = `damping`, for a matrix of any shape and rank. x holds the first
/// guess; from zero, it becomes the shortest solution. It works on a copy of A, so it needs that much memory again.
/// Throws InputError if the shapes do not match.
template <Scalar T>
LeastSquaresResult cgls(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
                        double damping = 0);

template <Scalar T>
LeastSquaresResult cgls(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
                        double damping = 0);

struct RecoverOptions {
  /// A signal is fitted when ‖y − A x‖ ≤ max(rtol ‖y‖, atol). The default rtol is 1e-8, or 1e-5 in single precision.
  std::optional<double> rtol{};
  double atol = 0;
  Index max_iterations = 100;
};

/// Its relative residual is ‖y − A x‖ / ‖y‖. It has no condition estimate and no restarts.
struct RecoverResult : SolveResult {
  /// The columns of y, from 0, that were not fitted. x has the best that was found for them.
  std::vector<Index> unfitted{};
};

/// Collective. For each column of y, finds an x with at most `sparsity` nonzeros for which A x = y, by CoSaMP. Each
/// rank holds A whole. Throws InputError if the shapes do not match, or if A has too few rows for that sparsity.
template <Scalar T>
RecoverResult recover(const Matrix<T>& a, const Matrix<T>& y, Matrix<T>& x, Index sparsity,
                      const RecoverOptions& options = {});

}  // namespace startile
