// The order of work when the matrices exceed a memory cap or a GPU.
//
// A block of the result's tiles stays while a column of one factor and a row of the other pass by. With room for M
// entries the block's edge is nearly √M, so a product of order n moves about 2n³/√M entries.
#pragma once

#include <vector>

#include "data/dense/tile_store.hpp"

namespace startile::detail {

/// Tiles from `begin` to before `end`.
struct TileRange {
  Index begin;
  Index end;
};

/// Where the blocks of a result are cut. Without a limit on memory, all of it is one block.
struct Blocks {
  std::vector<TileRange> rows;
  std::vector<TileRange> cols;

  [[nodiscard]] bool is_whole() const { return rows.size() <= 1 && cols.size() <= 1; }
};

/// The same on every rank. `inner` is the tile edge that the product sums over.
Blocks blocks_of(const TileStore& result, Index inner);

/// Blocks of whole columns, which stay beside so many `passing` tiles. If not even one fits, all is one block.
Blocks column_blocks_of(const TileStore& result, Index passing);

/// The largest tile edge up to `wished` of which enough fit for such blocks.
Index tile_that_fits(const Context& context, Index wished, std::size_t element_size);

}  // namespace startile::detail
