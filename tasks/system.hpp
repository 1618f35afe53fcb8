// A matrix made ready for a solver.
#pragma once

#include <memory>
#include <optional>

#include "startile/tasks/cg.hpp"

namespace startile::detail {

template <Scalar T>
struct System {
  /// What the iteration applies.
  std::shared_ptr<Operator<T>> a{};
  /// What the true residual applies, if `a` matches the caller's matrix only to rounding.
  std::shared_ptr<Operator<T>> exact_a{};
  /// At most one of these two: a general preconditioner, or a diagonal one as CgResidual takes it.
  std::shared_ptr<Operator<T>> preconditioner{};
  std::optional<Matrix<T>> weights{};
  /// Why the matrix is unfit, if it is; nothing else is set then.
  std::optional<SolveResult> refusal{};
};

/// Collective. Solves for each column of b.
template <Scalar T>
SolveResult solve(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options);

template <Scalar T>
double relative_tolerance(const SolveOptions& options) {
  return options.rtol.value_or(sizeof(std::abs(T{})) == sizeof(float) ? 1e-5 : 1e-8);
}

}  // namespace startile::detail
