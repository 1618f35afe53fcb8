// What the driver knows of any Krylov method's scalars. A cycle is one unbroken run of the method's recurrence.
#pragma once

#include "config/scalar.hpp"

namespace startile::detail {

/// Checkpoints store these by their places, so a new one goes last.
enum class Ending {
  none,
  reached_target,
  out_of_iterations,
  out_of_range,
  diverged,
  indefinite,
  bad_preconditioner,
  drifted,
  stopped,
  /// It gains too slowly.
  stalled,
  /// BiCGStab's two breakdowns: A p is orthogonal to the shadow residual, or A s to s.
  zero_pivot,
  zero_step,
  /// A is singular on the Krylov space.
  singular,
  /// GMRES must restart. The driver never hears of it.
  basis_full
};

/// The base of a method's state for one column. With all bytes zero it is the state before the first iteration.
struct Progress {
  double squared_residual = 0;  // rᴴr
  /// The larger of the weighted rᴴD⁻¹r and rᴴD⁻²r.
  double squared_scaled = 0;
  Index iterations = 0;
  Ending ending = Ending::none;
  /// The iteration has ended and x has had its last update: tasks that were submitted ahead do nothing.
  bool frozen = false;
};

struct CycleLimits {
  double squared_target = 0;
  double squared_divergence = 0;
  Index iterations = 0;
  /// On reaching the target, keep iterating without moving. For timing.
  bool is_fixed = false;
  /// For A's diagonal D: rᴴD⁻¹r and rᴴD⁻²r must meet the target too, times these. Zero leaves one out.
  double invariant_weight = 0;
  double weight_in_x = 0;
  /// The methods other than CG stall if so many iterations gain no digit. With zero they go on.
  Index patience = 0;

  [[nodiscard]] STARTILE_HOST_DEVICE bool has_weights() const { return invariant_weight != 0 || weight_in_x != 0; }
};

/// Where a cycle starts and what the solve wants, as norms of the residual.
template <class Length>
struct CycleAim {
  Length from;
  Length target;
  /// What rounding leaves of the normal equations' residual. Below it, CG on singular ones would drift away.
  Length noise;
  Length epsilon;

  /// For a cycle on the residual over sigma. A later one aims low enough to show whether the true residual still
  /// follows, and no lower.
  [[nodiscard]] STARTILE_HOST_DEVICE CycleLimits limits(Length sigma, Index iterations, bool first,
                                                        bool is_fixed) const {
    const auto larger = [](Length a, Length b) { return a > b ? a : b; };
    const Length wish = is_fixed ? epsilon * epsilon * from
                        : first  ? larger(target, epsilon * from)
                                 : larger(target / 2, from / 100);
    const Length goal = larger(wish, noise < from / 4 ? noise : from / 4) / sigma;
    const Length divergence = from / epsilon / sigma;
    return {static_cast<double>(goal * goal), static_cast<double>(divergence * divergence), iterations, is_fixed};
  }
};

}  // namespace startile::detail
