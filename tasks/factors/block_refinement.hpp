// Iterative refinement of all right-hand sides at once, so that each step is a few matrix products.
#pragma once

#include "tasks/factors/factored.hpp"

namespace startile::detail {

/// What the residual of one column says, by A as it was given. For a fit, the first three are of the normal equations.
struct ColumnError {
  double relative_residual = 0;
  /// The residual over what the tolerances allow, also with the rows scaled.
  double shortfall = 0;
  /// How much Â and b must change for x to be exact, as a part of their norms.
  double backward_error = 0;
  /// ‖b − A x‖.
  double residual_norm = 0;
  /// ‖Â‖ ‖x‖ / ‖b‖, and ‖b − A x‖ / (‖Â‖ ‖x‖ + ‖b‖), all scaled.
  double cancellation = 0;
  double misfit = 0;
};

struct Refined {
  std::vector<ColumnError> columns;
  Index iterations;
  /// `converged` unless the options cut it short.
  Status ending = Status::converged;
};

/// Collective. Refines from zero, until the backward error is that of rounding and the tolerances are met, or until a
/// step gains little. x becomes the result; a guess there is kept only if it needs no step, or if none is allowed.
/// `is_fit` judges by the normal equations. Iterations are counted from `iterations` on.
template <Scalar T>
Refined refine_together(Factored<T>& factored, const LargestEntries& largest, bool is_fit, const Matrix<T>& b,
                        Matrix<T>& x, const SolveOptions& options, Index iterations);

}  // namespace startile::detail
