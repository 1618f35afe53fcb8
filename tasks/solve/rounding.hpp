#pragma once

#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Collective. Asks what rounding in x does to A x, and with the system's factors what that does to x in turn. That
/// tells a singular A from a tolerance that no x can meet, and finds an x that fits b only by luck. Returns the last
/// word on a solve that has converged or stagnated, unless another method might do better.
template <Scalar T>
std::optional<SolveResult> judge_by_rounding(const System<T>& system, const Matrix<T>& b, const Matrix<T>& x,
                                             const SolveOptions& options, SolveResult result);

}  // namespace startile::detail
