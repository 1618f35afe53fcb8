// A matrix made ready for a solver.
#pragma once

#include <memory>
#include <optional>

#include "startile/tasks/cg.hpp"
#include "tasks/vector/scaled_norms.hpp"
#include "tasks/vector/system_operator.hpp"

namespace startile::detail {

class CheckpointStore;
class Renumbering;
template <Scalar T>
struct SingleSystem;

/// The inverse of A, by its factors.
template <Scalar T>
class Inverse : public SystemOperator<T> {
 public:
  /// How many pivots were zero.
  Index null_pivots = 0;
  /// If none was: that of the determinant, with its angle as the imaginary part.
  std::optional<std::complex<double>> log_determinant{};
  /// The relative error in x that rounding explained in the first solve.
  std::optional<double> first_error{};
};

template <Scalar T>
struct System {
  /// How the vectors are cut and spread that the operators take.
  Tiling vectors{};
  /// If set, they are in its numbers.
  std::shared_ptr<const Renumbering> renumbering{};
  /// What the iteration applies.
  std::shared_ptr<SystemOperator<T>> a{};
  /// What the true residual applies, if `a` matches the caller's matrix only to rounding.
  std::shared_ptr<SystemOperator<T>> exact_a{};
  /// `a` may also stand for `sign` times the caller's matrix, without the columns of its boundary rows: those that have
  /// nothing but a diagonal entry. `boundary` then has those entries, and zeros in the other rows.
  Real<T> sign = 1;
  std::shared_ptr<const Matrix<T>> boundary{};
  /// The operators take several columns side by side in one tile, and that saves passes over A.
  bool takes_many = false;
  /// It is for a method other than CG. Then `weights` are plain factors, and each row's largest entry takes the place
  /// of the diagonal in `inverse_diagonal`.
  bool is_general = false;
  /// As in CycleLimits, and in SolveOptions.
  Index patience = 0;
  Index restart = 0;
  /// For a direct method.
  std::shared_ptr<Inverse<T>> inverse{};
  /// For mixed precision.
  std::shared_ptr<SingleSystem<T>> single{};
  /// At most one of these two: a general preconditioner, or a diagonal one as CgResidual takes it.
  std::shared_ptr<SystemOperator<T>> preconditioner{};
  std::shared_ptr<const Matrix<T>> weights{};
  /// Jacobi's weights, whatever the preconditioner, if they are so uneven that ‖r‖ would hide some rows.
  std::shared_ptr<const Matrix<T>> inverse_diagonal{};
  /// How far the scaled norms of a residual may then lag behind the plain one.
  double slack = scaled_slack;
  /// A direction of less curvature than this, beside the largest, lies in A's null space.
  double flatness = epsilon<T>;
  /// For each row whether it is zero, so that its unknown is unused; empty if none is. It is in the caller's numbers.
  std::vector<int> zero_rows{};
  /// The operators do nothing but submit tasks, the same each time, so those can be kept and run again.
  bool repeatable = false;
  /// If set, a solve keeps a function there while its monitors run, which submits the solution so far.
  std::function<Matrix<T>()>* so_far = nullptr;
  /// What carries the iteration's sums, if not StarPU-MPI.
  std::shared_ptr<TransportQueue> queue{};

  /// For reports: how A is stored, the bytes of it and the preconditioner that an iteration reads,
  /// and the largest shift of IC(0).
  std::string storage{};
  double matrix_bytes = 0;
  double shift = 0;
  /// For messages: whether A differs from its adjoint by rounding, and what would take fewer iterations.
  bool nearly_hermitian = false;
  std::string remedy = "use a stronger preconditioner";

  /// Why the matrix is unfit, if it is; nothing else is set then.
  std::optional<SolveResult> refusal{};
};

/// Collective. Keeps Jacobi's weights for what needs them: that preconditioner, and the verdict if they are uneven.
template <Scalar T>
void set_diagonal(System<T>& system, Matrix<T> inverse_diagonal, Preconditioner kind) {
  const auto shared = std::make_shared<const Matrix<T>>(std::move(inverse_diagonal));
  if (spread_of(*shared) > scaled_slack) system.inverse_diagonal = shared;
  if (kind == Preconditioner::jacobi) system.weights = shared;
}

template <Scalar T>
double relative_tolerance(const SolveOptions& options) {
  return options.rtol.value_or(default_rtol<T>);
}

inline Index iteration_limit(const SolveOptions& options, Index unknowns) {
  return options.fixed_iterations.value_or(options.max_iterations.value_or(std::max<Index>(10 * unknowns, 10'000)));
}

}  // namespace startile::detail
