#pragma once

#include <span>

#include "data/dense/tile_store.hpp"

namespace startile::detail {

/// The most tiles that QR stacks in one panel. The bits, and what checkpoints hold, depend on it.
inline constexpr Index tiles_per_group = 32;

/// The tiles of a column fall into groups, each of which is reduced to a triangle in its first tile. Those triangles
/// fall into groups again, until one is left. The tree depends on the count of tiles alone.
class ReductionTree {
 public:
  struct Group {
    /// The column of tiles, and its rows in this group.
    Index k;
    std::vector<Index> rows;
    /// Or else its tiles are triangles.
    bool is_leaf;
    /// The row of its T among the Reflectors.
    Index number;
  };

  explicit ReductionTree(const TileStore& a);

  /// In the order of their reflectors.
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] std::span<const Group> groups_of(Index k) const;
  /// That of the Reflectors. Only tile (number, k) of each group is used.
  [[nodiscard]] const Tiling& blocks() const { return blocks_; }
  /// For tile (i, j) of those: the column j if it is used, or else -1.
  [[nodiscard]] Index panel_of(Index i, Index j) const { return groups_[i].k == j ? j : -1; }

 private:
  std::vector<Group> groups_;
  Tiling blocks_;
};

}  // namespace startile::detail
