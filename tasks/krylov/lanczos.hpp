#pragma once

#include <optional>
#include <vector>

#include "codelets/krylov/cg_step.hpp"

namespace startile::detail {

/// What CG's coefficients say of the preconditioned matrix. They make a tridiagonal matrix whose extreme eigenvalues
/// approach, from within, those of that one.
struct Lanczos {
  void add(const CgState& state) { coefficients.insert(coefficients.end(), {state.alpha, state.beta}); }

  /// The ratio of the extreme eigenvalues; NaN if there are none.
  [[nodiscard]] double condition() const;

  /// On a singular A, CG lowers the residual to the part of b outside A's range. Then it follows a direction that A
  /// maps to nothing, and x grows without bound. If a cycle that ended as `last` met such a direction, this returns the
  /// number of iterations before it after which the residual was least.
  [[nodiscard]] std::optional<Index> best_before_null_direction(const CgState& last, double epsilon) const;

  /// Alpha and beta of each state.
  std::vector<double> coefficients;
};

}  // namespace startile::detail
