#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "startile/data/matrix.hpp"
#include "startile/tasks/operator.hpp"

namespace startile {

enum class Status {
  converged,
  fixed_iterations,
  max_iterations,
  stagnated,
  not_symmetric,
  not_positive_definite,
  not_finite
};

/// The enumerator's name.
std::string_view to_string(Status status);

struct SolveOptions {
  /// Converged means ‖b − A x‖ ≤ max(rtol ‖b‖, atol). The default rtol is 1e-8, or 1e-5 in single precision.
  std::optional<double> rtol{};
  double atol = 0;
  /// The default is ten times the number of unknowns, and at least 10,000.
  std::optional<Index> max_iterations{};
  /// Runs exactly this many iterations whatever the residual, for timing.
  std::optional<Index> fixed_iterations{};
  /// Hears of each iteration of each column, with the recurrence's relative residual, on the calling thread.
  std::function<void(Index column, Index iteration, double relative_residual)> monitor{};
};

/// With several right-hand sides, each field has the worst value over the columns.
struct SolveResult {
  Status status = Status::converged;
  Index iterations = 0;
  /// ‖b − A x‖ / ‖b‖, recomputed from the x that was returned. NaN if the input was refused.
  double relative_residual = 0;
  /// After a failure: what happened, and what to try.
  std::string message{};
};

enum class Preconditioner { none, jacobi };

/// Collective. Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.
/// x holds the first guess, and then the best solution found. Throws InputError if shapes or tiles do not match.
template <Scalar T>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
               Preconditioner preconditioner = Preconditioner::jacobi);

/// The same for an operator, whose symmetry is taken on trust. `preconditioner` applies an approximate inverse of A.
template <Scalar T>
SolveResult cg(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
               std::type_identity_t<Operator<T>>* preconditioner = nullptr);

}  // namespace startile
