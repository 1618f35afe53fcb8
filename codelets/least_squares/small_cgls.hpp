// Least squares for a matrix of one panel, with the whole iteration in one task.
//
// It is the tiled solver's first cycle: the same scalar steps, and on a CPU the same kernels, so the same bits. A
// column that needs more than that, such as rescaling, refinement or a diagnosis, is left as it was for the tiled
// solver.
#pragma once

#include <cmath>

#include "codelets/krylov/cg_step.hpp"
#include "codelets/least_squares/column_outcome.hpp"
#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// The panel is (scale A)ᴴ, and damping and atol are those of that matrix.
struct SmallArguments {
  double scale = 1;
  double squared_damping = 0;
  double rtol = 0;
  double atol = 0;
  /// What rounding leaves of the normal equations' residual, over ‖b − A x‖.
  double noise = 0;
  Index iterations = 0;
  /// Run exactly those.
  bool fixed = false;
  /// Give the cycle's result even where the tiled solver would go on.
  bool settles = false;
};

/// Each column of x holds a first guess, and then the solution for that of b.
template <class T>
using SmallCgls = void(const SmallArguments&, In<T> panel, In<T> b, InOut<T> x, Out<ColumnOutcome> outcomes);
STARTILE_CODELET(small_cgls, SmallCgls)

/// How many vectors of the unknowns' length solve_small needs.
inline constexpr int small_vectors = 5;

/// Solves for one column with the operations of `ops`, which are on vectors of the unknowns' length:
///   vector(k)                  the kth of its work vectors
///   combine(a, x, b, y)        y = a x + b y, where a factor of 0 reads nothing
///   dot(x, y)                  Re xᴴy
///   direction(state, r, p, x)  as CgDirection
///   normal(x, b, t)            as NormalProduct; if b is given, it returns uᴴu
///   store(a, x, y)             y = a x, for the caller's column
#ifdef __CUDACC__
#pragma nv_exec_check_disable  // the operations are the host's or the device's
#endif
template <class Ops, class T>
STARTILE_HOST_DEVICE ColumnOutcome solve_small(Ops& ops, const SmallArguments& arguments, const T* b, T* solution) {
  using R = Real<T>;
  constexpr double eps = sizeof(R) == 4 ? 0x1p-23 : 0x1p-52;
  constexpr double safe = sizeof(R) == 4 ? 0x1p80 : 0x1p600;  // for squares: far from overflow and underflow
  const auto damping = static_cast<R>(arguments.squared_damping);
  const auto scale = static_cast<R>(arguments.scale);
  T* const x = ops.vector(0);
  T* const step = ops.vector(1);
  T* const r = ops.vector(2);
  T* const p = ops.vector(3);
  T* const q = ops.vector(4);
  for (int k = 1; k < small_vectors; ++k) ops.combine(0, x, 0, ops.vector(k));

  double misfit = ops.normal(step, b, r);
  const double at_zero = ops.dot(r, r);
  if (!(at_zero > 1 / safe && misfit < safe)) return {};
  double residual = at_zero;
  ops.combine(1 / scale, solution, 0, x);
  if (ops.dot(x, x) != 0) {
    misfit = ops.normal(x, b, r);
    if (damping != 0) ops.combine(-damping, x, 1, r);
    residual = ops.dot(r, r);
    if (!(residual > 1 / safe && misfit < safe && residual < safe)) return {};
  }
  const CycleAim<double> aim{sqrt(residual), fmax(arguments.rtol * sqrt(at_zero), arguments.atol),
                             arguments.noise * sqrt(misfit), eps};
  if (!arguments.fixed && aim.from <= aim.target) {
    return {ColumnOutcome::converged, 0, sqrt(residual / at_zero), sqrt(misfit)};
  }

  const auto sigma = static_cast<R>(ldexp(1.0, ilogb(aim.from)));
  const CycleLimits limits = aim.limits(sigma, arguments.iterations, true, arguments.fixed);
  ops.combine(0, x, 1 / sigma, r);
  CgState state;
  while (state.ending == Ending::none) {
    ops.combine(-static_cast<R>(state.alpha), q, 1, r);
    const double squares = ops.dot(r, r);
    choose_turn(state, limits, squares, squares);
    ops.direction(state, r, p, step);
    if (state.ending != Ending::none) break;
    ops.normal(p, nullptr, q);
    if (damping != 0) ops.combine(damping, p, 1, q);
    choose_length(state, limits, ops.dot(p, q));
  }

  ops.combine(1, x, sigma, step);
  misfit = ops.normal(step, b, r);
  if (damping != 0) ops.combine(-damping, step, 1, r);
  residual = ops.dot(r, r);
  const double ending = !arguments.fixed && sqrt(residual) <= aim.target ? ColumnOutcome::converged
                        : state.ending == Ending::out_of_iterations      ? ColumnOutcome::out_of_iterations
                                                                         : ColumnOutcome::stalled;
  const bool in_range = residual < safe && ops.dot(step, step) * scale * scale < safe;
  if (!in_range || (ending == ColumnOutcome::stalled && !arguments.settles)) return {};
  ops.store(scale, step, solution);
  return {ending, static_cast<double>(state.iterations), sqrt(residual / at_zero), sqrt(misfit)};
}

}  // namespace startile::detail
