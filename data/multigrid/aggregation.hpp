// Groups strongly coupled nodes into aggregates, which are the nodes of the next level.
#pragma once

#include <limits>

#include "data/multigrid/strength.hpp"

namespace startile::detail {

struct Aggregates {
  static constexpr Index none = std::numeric_limits<Index>::max();

  /// For each of this rank's nodes its aggregate, or none if it has no strong entry.
  Buffer<Index> of_node;
  /// Each aggregate grew from a root, and they are numbered in the order of those. These are this rank's roots.
  Buffer<Index> roots;
  Index count = 0;
};

/// Collective. The result depends on the strengths alone: not on the ranks, the workers or the blocks of the matrix.
Aggregates aggregate(const WorkerPool& pool, const NodeMatrix<Strength>& strengths);

/// The aggregates that a rank's rows reach.
struct PlacedAggregates {
  /// Collective. `numbers` is Aggregates::of_node with its ghosts, and `coarse` says which ranks have the aggregates.
  PlacedAggregates(const WorkerPool& pool, const Buffer<Index>& numbers, Tops coarse);

  /// Stands for no aggregate.
  [[nodiscard]] Index nowhere() const { return places.size(); }

  Tops tops;
  Ghosts places;
  /// For each node that has a place, that of its aggregate.
  Buffer<int> of_node;
};

}  // namespace startile::detail
