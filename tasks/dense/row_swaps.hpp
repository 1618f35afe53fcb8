#pragma once

#include <span>

#include "codelets/dense/lu.hpp"
#include "data/dense/tiles.hpp"

namespace startile::detail {

/// The row swaps of an LU factorisation, panel by panel. Only tasks see them, so submission never waits for a pivot.
/// All calls are collective.
class RowSwaps {
 public:
  /// For the factors in `a`.
  explicit RowSwaps(const TileStore& a);

  /// Tile k is for getrf to write, before the first use of panel k's swaps.
  Tiles<int>& pivots() { return pivots_; }
  /// Writes them all, from rows as in Pivots.
  void assign(std::span<const Index> rows);
  /// Waits for those rows.
  std::vector<Index> gather();

  /// Submits the swaps of panel k, or their undoing, in column j of a matrix whose rows are cut like those of `a`.
  template <Scalar T>
  void apply(Index k, Tiles<T>& b, Index j, bool undoes = false);

 private:
  Tile<RowMove> moves(Index k);

  Tiles<int> pivots_;
  Tiles<RowMove> moves_;
  std::vector<bool> has_moves_;
};

}  // namespace startile::detail
