// The prolongator P of smoothed aggregation, which takes a coarse level's vectors to the finer one.
#pragma once

#include "data/multigrid/aggregation.hpp"

namespace startile::detail {

/// Collective. Each aggregate's columns of P are the near-null space on its nodes, after one damped Jacobi step. In
/// that step a weak neighbour counts as a member of the row's own aggregate, which keeps P sparse and the near-null
/// space in its range.
///
/// `of_node` and `near_null` must have been filled in for the ghosts, and the latter becomes the coarse level's.
/// `coarse` says which ranks have the aggregates.
template <class W>
NodeMatrix<W> smoothed_prolongator(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                   const NodeMatrix<Strength>& strengths, const Buffer<Index>& of_node,
                                   const Tops& coarse, NearNullSpace<W>& near_null);

}  // namespace startile::detail
