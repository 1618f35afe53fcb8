// The scalar half of CG. Each rank keeps the state and advances it from exact sums, so all hold the same bits.
#pragma once

#include "codelets/krylov/progress.hpp"
#include "codelets/registry/codelet.hpp"
#include "codelets/vector/reduce.hpp"

namespace startile::detail {

struct CgState : Progress {
  double rho = 0;  // rᴴz
  double alpha = 0;
  double beta = 0;
  /// The zᴴAz that came with rho, in the variants that have one reduction.
  double z_curvature = 0;
  /// The pᴴAp that ended it as indefinite.
  double curvature = 0;
};

enum class CgPhase {
  length,           // from totals = (pᴴAp): how far to go along p
  turn,             // from totals = (rᴴz, rᴴr, zᴴAz): whether to go on, and where
  derived_length,   // the same as length, with pᴴAp from that zᴴAz by a recurrence; totals are left out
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

STARTILE_HOST_DEVICE inline bool is_past_target(const CgState& state, const CycleLimits& limits) {
  return limits.is_fixed && (state.squared_residual <= limits.squared_target || magnitude(state.rho) < cg_underflow);
}

STARTILE_HOST_DEVICE inline void choose_length(CgState& state, const CycleLimits& limits, double curvature) {
  if (state.ending == Ending::none) {
    if (is_past_target(state, limits)) {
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
  const bool stands_still = is_past_target(state, limits);
  const bool is_last = state.iterations >= limits.iterations;  // rho may then lack its preconditioner
  state.beta = state.iterations == 0 || stands_still || is_last ? 0 : rho / previous_rho;
  if (!is_finite(rho) || !is_finite(squared_residual)) {
    state.ending = Ending::out_of_range;
  } else if (squared_residual <= limits.squared_target && state.squared_scaled <= limits.squared_target &&
             !limits.is_fixed) {
    state.ending = Ending::reached_target;
  } else if (is_last) {
    state.ending = Ending::out_of_iterations;
  } else if (squared_residual > limits.squared_divergence) {
    state.ending = Ending::diverged;
  } else if (!stands_still && (rho <= 0 || (rho < cg_underflow && state.iterations > 0))) {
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
    state.z_curvature = totals[2];
  } else if (arguments.phase == CgPhase::derived_length) {
    choose_length(state, limits, state.z_curvature - (state.beta != 0 ? state.beta * state.rho / state.alpha : 0));
  } else if (arguments.phase == CgPhase::drift && state.ending == Ending::none && !limits.is_fixed &&
             totals[0] > state.squared_residual / 100) {
    state.ending = Ending::drifted;
    state.frozen = true;
  }
}

}  // namespace startile::detail
