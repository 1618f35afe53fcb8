// One step of smoothed aggregation: from a level's matrix to the prolongator, and to the blocks of the next level.
#pragma once

#include <optional>

#include "data/multigrid/strength.hpp"
#include "data/tiling.hpp"

namespace startile::detail {

/// How a level's nodes are cut into blocks, and which ranks have those.
struct NodeBlocks {
  /// Where each begins, and where the last ends. None is empty.
  std::vector<Index> starts{};
  /// They never fall.
  std::vector<int> owners{};
  bool has_home_workers = false;
  /// Of a node.
  int unknowns = 1;

  /// The blocks of a vector, with each cut moved up to the next whole node.
  static NodeBlocks of(const Tiling& vectors, int unknowns);

  [[nodiscard]] Index count() const { return std::ssize(owners); }
  [[nodiscard]] Index rows() const { return starts.back() * unknowns; }
  [[nodiscard]] Tops tops(int ranks) const;
  /// Of the level's vectors.
  [[nodiscard]] Tiling tiling() const;
};

template <class W>
struct Transfer {
  NodeMatrix<W> p;
  /// by_columns(P).
  NodeMatrix<W> columns;
  /// A coarse block has the aggregates whose roots are in some consecutive fine blocks, and belongs to the owner of
  /// the first of those. So as levels shrink, they move to fewer workers and ranks.
  NodeBlocks coarse;
  /// For each coarse block, that first one.
  std::vector<Index> first_fine_blocks;
};

/// Collective. Returns nothing if a coarser level would be of no use: where the diagonal dominates, or the nodes do
/// not aggregate. Otherwise the near-null space becomes that level's.
template <class W>
std::optional<Transfer<W>> coarsen(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                   const NodeBlocks& blocks, NearNullSpace<W>& near_null);

}  // namespace startile::detail
