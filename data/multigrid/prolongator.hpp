// The prolongator P of smoothed aggregation, which takes a coarse level's vectors to the finer one.
//
// Each aggregate's columns of P are the near-null space on its nodes, after one damped Jacobi step. In that step a weak
// neighbour counts as a member of the row's own aggregate, which keeps P sparse and the near-null space in its range.
// Rows of A with more than `longest_smoothed` entries are left out of the step.
#pragma once

#include "data/multigrid/aggregation.hpp"

namespace startile::detail {

/// Collective. For the constant. The step takes its length from the row's strong entries alone, and only the largest
/// few results are kept, which costs hardly an iteration and shortens all that follows.
template <class W>
NodeMatrix<W> scalar_prolongator(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                 const NodeMatrix<Strength>& strengths, const PlacedAggregates& aggregates,
                                 Index longest_smoothed);

/// Collective. For any vectors, which must have been filled in for the ghosts. It also gives the coarse level's.
template <class W>
NodeMatrix<W> nodal_prolongator(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                const NodeMatrix<Strength>& strengths, const PlacedAggregates& aggregates,
                                Index longest_smoothed, const NearNullSpace<W>& near_null,
                                NearNullSpace<W>& coarse_near_null);

}  // namespace startile::detail
