#pragma once

#include <functional>
#include <span>

#include "config/huge_pages.hpp"
#include "data/tiling.hpp"

namespace startile::detail {

/// One level of a multigrid hierarchy, as rows of a general sparse matrix. Gauss-Seidel takes each rank's rows in the
/// order of their numbers. Every level has the same blocks, and a block's coarse points make that block of the next.
struct GridLevel {
  /// Hears of a row's entries: their columns in the whole matrix, in any order, and their values.
  using Visit = std::function<void(std::span<const Index> columns, std::span<const double> values)>;

  Tiling blocks;
  /// This rank's.
  Index first_block = 0;
  Index own_blocks = 0;
  int longest_row = 0;
  /// Shows the rows of one of those blocks, in order. Several threads may call it.
  std::function<void(Index block, const Visit& visit)> rows;
  /// For each row of that block on the next level, the row in this block at the same point. Unset on the last level.
  std::function<Buffer<int>(Index block)> coarse_points;
};

}  // namespace startile::detail
