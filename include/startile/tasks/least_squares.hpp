#pragma once

#include <memory>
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

/// What a LeastSquaresSolver has made of its matrix, and how its last solve went.
struct LeastSquaresSummary {
  /// What an iteration reads of A, over all ranks.
  double bytes_per_iteration = 0;
  /// The columns that were solved within one task each, and their iterations together. A dense A of one tile is solved
  /// so, unless the options want to follow its iterations.
  Index fused_columns = 0;
  Index fused_iterations = 0;
};

/// Solves as cgls does, for one right-hand side after another. It copies and scales A once, and does not refer to it
/// afterwards. All calls are collective.
template <Scalar T>
class LeastSquaresSolver {
 public:
  explicit LeastSquaresSolver(const Matrix<T>& a, const SolveOptions& options = {}, double damping = 0);
  /// Frees A's tiles as it copies them, so that it needs little more memory than A did.
  explicit LeastSquaresSolver(Matrix<T>&& a, const SolveOptions& options = {}, double damping = 0);
  explicit LeastSquaresSolver(const SparseMatrix<T>& a, const SolveOptions& options = {}, double damping = 0);
  LeastSquaresSolver(const LeastSquaresSolver&) = delete;
  LeastSquaresSolver& operator=(const LeastSquaresSolver&) = delete;
  ~LeastSquaresSolver();

  LeastSquaresResult solve(const Matrix<T>& b, Matrix<T>& x);
  [[nodiscard]] LeastSquaresSummary summary() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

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
