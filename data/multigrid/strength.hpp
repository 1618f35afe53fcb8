// Which entries of a matrix tie two nodes so tightly that a smooth error has the same value at both.
#pragma once

#include "data/multigrid/level_matrix.hpp"

namespace startile::detail {

/// The vectors that A maps to almost zero, and that the coarse levels must therefore hold.
template <class W>
struct NearNullSpace {
  /// With 0 it is the constant, for nodes of one unknown.
  int vectors = 0;
  /// Row by row, for this rank's unknowns.
  Buffer<W> values{};

  [[nodiscard]] int coarse_unknowns() const { return std::max(vectors, 1); }
};

/// An entry's strength. Those from `mutual` upwards grow with the entry.
enum Strength : std::uint8_t {
  weak,
  /// The row's node follows the column's, which hardly notices it: as a soft material follows a stiff one.
  one_way,
  mutual
};

/// Collective. A row with more entries than this is a hub. Set-up would not be linear if it were treated like others.
template <class W>
Index longest_ordinary_row(const Communicator& world, const NodeMatrix<W>& a) {
  return 100 + 10 * world.sum(a.entries()) / std::max<Index>(a.rows.back(), 1);
}

/// Collective. Compares each entry with the largest of its row and of its column. Of a scalar problem only negative
/// entries count. A node whose diagonal dominates needs no coarse level, and all its entries are weak.
/// The near-null space must have been filled in for the ghosts. The result refers to A's pattern.
template <class W>
NodeMatrix<Strength> strength_of(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                 const NearNullSpace<W>& near_null);

}  // namespace startile::detail
