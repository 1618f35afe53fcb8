// The scalar half of CG. Each rank keeps the state and advances it from exact sums, so all hold the same bits.
#pragma once

#include "codelets/registry/codelet.hpp"
#include "codelets/vector/reduce.hpp"

namespace startile::detail {

enum class Ending {
  none,
  reached_target,
  out_of_iterations,
  out_of_range,
  diverged,
  indefinite,
  bad_preconditioner,
  drifted
};

/// With all bytes zero it is the state before the first iteration.
struct CgState {
  double rho = 0;               // rᴴz
  double squared_residual = 0;  // rᴴr
  double alpha = 0;
  double beta = 0;
  Index iterations = 0;
  Ending ending = Ending::none;
  /// The iteration has ended and x has had its last update: tasks that were submitted ahead do nothing.
  bool frozen = false;
  /// The larger of the weighted rᴴD⁻¹r and rᴴD⁻²r.
  double squared_scaled = 0;
  /// The pᴴAp that ended it as indefinite.
  double curvature = 0;
};

struct CycleLimits {
  double squared_target = 0;
  double squared_divergence = 0;
  Index iterations = 0;
  /// On reaching the target, keep iterating without moving. For timing.
  bool coast = false;
  /// For A's diagonal D: rᴴD⁻¹r and rᴴD⁻²r must meet the target too, times these. Zero leaves one out.
  double invariant_weight = 0;
  double weight_in_x = 0;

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
  [[nodiscard]] STARTILE_HOST_DEVICE CycleLimits limits(Length sigma, Index iterations, bool first, bool coast) const {
    const auto larger = [](Length a, Length b) { return a > b ? a : b; };
    const Length wish = coast   ? epsilon * epsilon * from
                        : first ? larger(target, epsilon * from)
                                : larger(target / 2, from / 100);
    const Length goal = larger(wish, noise < from / 4 ? noise : from / 4) / sigma;
    const Length divergence = from / epsilon / sigma;
    return {static_cast<double>(goal * goal), static_cast<double>(divergence * divergence), iterations, coast};
  }
};

enum class CgPhase {
  length,           // from totals = (pᴴAp): how far to go along p
  turn,             // from totals = (rᴴz, rᴴr): whether to go on, and where
  derived_length,   // from totals = (·, ·, zᴴAz), which give pᴴAp by a recurrence
  drift,            // from totals = (gᴴg), for the gap g between the true residual and r: whether r can be trusted
  measure,          // from totals = (rᴴD⁻¹r, ·, rᴴD⁻²r): the scaled residual, for the next turn
  measure_and_turn  // both, for z = D⁻¹r
};

struct CgStepArguments {
  CgPhase phase;
  CycleLimits limits;
};

/// Advances the state by one phase. It is the same for every scalar type.
template <class>
using CgStep = void(const CgStepArguments&, In<Totals> totals, InOut<CgState> state);
STARTILE_CODELET(cg_step, CgStep)

/// Below this a dot product is losing its digits.
inline constexpr double cg_underflow = 1e-305;

STARTILE_HOST_DEVICE inline bool is_coasting(const CgState& state, const CycleLimits& limits) {
  return limits.coast && (state.squared_residual <= limits.squared_target || magnitude(state.rho) < cg_underflow);
}

STARTILE_HOST_DEVICE inline void choose_length(CgState& state, const CycleLimits& limits, double curvature) {
  if (state.ending == Ending::none) {
    if (is_coasting(state, limits)) {
      state.alpha = 0;
    } else if (curvature <= 0) {
      state.ending = Ending::indefinite;
      state.curvature = curvature;
    } else if (!is_finite(curvature) || (curvature < cg_underflow && state.iterations > 0)) {
      state.ending = Ending::out_of_range;
    } else {
      state.alpha = state.rho / curvature;
    }
  }
  state.frozen = state.ending != Ending::none;
  if (!state.frozen) ++state.iterations;
}

STARTILE_HOST_DEVICE inline void choose_turn(CgState& state, const CycleLimits& limits, double rho,
                                             double squared_residual) {
  if (state.ending != Ending::none) return;
  const double previous_rho = state.rho;
  state.rho = rho;
  state.squared_residual = squared_residual;
  const bool coasting = is_coasting(state, limits);
  const bool is_last = state.iterations >= limits.iterations;  // rho may then lack its preconditioner
  state.beta = state.iterations == 0 || coasting || is_last ? 0 : rho / previous_rho;
  if (!is_finite(rho) || !is_finite(squared_residual)) {
    state.ending = Ending::out_of_range;
  } else if (squared_residual <= limits.squared_target && state.squared_scaled <= limits.squared_target &&
             !limits.coast) {
    state.ending = Ending::reached_target;
  } else if (is_last) {
    state.ending = Ending::out_of_iterations;
  } else if (squared_residual > limits.squared_divergence) {
    state.ending = Ending::diverged;
  } else if (!coasting && (rho <= 0 || (rho < cg_underflow && state.iterations > 0))) {
    state.ending = rho <= 0 ? Ending::bad_preconditioner : Ending::out_of_range;
  }
}

/// `totals` is a Totals, or an array of their values.
template <class Sums>
STARTILE_HOST_DEVICE void advance(const CgStepArguments& arguments, const Sums& totals, CgState& state) {
  const CycleLimits& limits = arguments.limits;
  if (arguments.phase == CgPhase::measure || arguments.phase == CgPhase::measure_and_turn) {
    const double invariant = limits.invariant_weight != 0 ? limits.invariant_weight * totals[0] : 0;
    const double in_x = limits.weight_in_x != 0 ? limits.weight_in_x * totals[2] : 0;
    state.squared_scaled = invariant > in_x ? invariant : in_x;
  }
  if (arguments.phase == CgPhase::length) {
    choose_length(state, limits, totals[0]);
  } else if (arguments.phase == CgPhase::turn || arguments.phase == CgPhase::measure_and_turn) {
    choose_turn(state, limits, totals[0], totals[1]);
  } else if (arguments.phase == CgPhase::derived_length) {
    choose_length(state, limits, totals[2] - (state.beta != 0 ? state.beta * state.rho / state.alpha : 0));
  } else if (arguments.phase == CgPhase::drift && state.ending == Ending::none && !limits.coast &&
             totals[0] > state.squared_residual / 100) {
    state.ending = Ending::drifted;
    state.frozen = true;
  }
}

}  // namespace startile::detail
