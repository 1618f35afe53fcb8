#pragma once

#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// How many right-hand sides share a pass over A.
inline constexpr Index lockstep_columns = 16;
/// For fewer, products by one triangle are quicker.
inline constexpr Index lockstep_least = 4;
/// A smaller matrix stays in the cache, or its tasks are too brief to gain from sharing.
inline constexpr Index lockstep_order = 2048;

/// Collective. Solves for the columns from `first` to before `end`, for a system that has `a_for_many`.
///
/// Each column has the ordinary solver, on a thread of its own. They take turns in a fixed order, each until it needs a
/// product, so only one runs at a time and all ranks submit alike. Then one product serves them all.
template <Scalar T>
std::vector<SolveResult> solve_in_lockstep(const System<T>& system, const Matrix<T>& b, Matrix<T>& x,
                                           const SolveOptions& options, Index first, Index end);

}  // namespace startile::detail
