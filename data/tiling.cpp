#include "data/tiling.hpp"

#include <climits>

#include "config/message.hpp"
#include "data/entry.hpp"

namespace startile::detail {
namespace {

/// How many of `size` indices fall to one of `places` places, dealt `tile` at a time.
Index dealt(Index size, Index tile, int places, int place) {
  const Index whole_tiles = size / tile;
  const Index last_round = whole_tiles % places;
  return (whole_tiles / places + (place < last_round ? 1 : 0)) * tile + (place == last_round ? size % tile : 0);
}

Grid squarest_grid(int ranks) {
  int cols = 1;
  for (int candidate = 2; candidate * candidate <= ranks; ++candidate) {
    if (ranks % candidate == 0) cols = candidate;
  }
  return {ranks / cols, cols};
}

}  // namespace

Axis::Axis(std::vector<Index> starts)
    : size_(starts.back()),
      tile_(0),
      count_(static_cast<Index>(starts.size()) - 1),
      starts_(std::make_shared<const std::vector<Index>>(std::move(starts))) {
  for (Index i = 0; i < count_; ++i) tile_ = std::max(tile_, extent(i));
}

Index Axis::find(Index index) const {
  if (!starts_) return index / tile_;
  return std::upper_bound(starts_->begin(), starts_->end(), index) - starts_->begin() - 1;
}

bool Axis::operator==(const Axis& other) const {
  if (size_ != other.size_ || count_ != other.count_ || longest() != other.longest()) return false;
  if (starts_ == other.starts_) return true;
  for (Index i = 0; i < count_; ++i) {
    if (start(i) != other.start(i)) return false;
  }
  return true;
}

Layout checked_layout(Index rows, Index cols, Layout layout, std::size_t element_size, int ranks) {
  if (rows < 0 || cols < 0 || rows > longest_side || cols > longest_side) {
    refuse("a matrix cannot be {}x{}", rows, cols);
  }
  if (layout.tile < 1) refuse("the tile edge must be at least 1, not {}", layout.tile);
  layout.tile = std::min(layout.tile, longest_side);
  const double tile_bytes = tile_entries(rows, cols, layout) * static_cast<double>(element_size);
  if (tile_bytes > INT_MAX) {
    refuse("a tile of edge {} takes {}, and MPI sends less than 2 GiB at once; choose a smaller tile", layout.tile,
           format_bytes(tile_bytes));
  }
  Grid& grid = layout.grid;
  if (grid.rows == 0 && grid.cols == 0) grid = squarest_grid(ranks);
  if (grid.rows < 1 || grid.cols < 1 || Index{grid.rows} * grid.cols > ranks) {
    refuse("a {}x{} grid does not fit {}", grid.rows, grid.cols, counted(ranks, "rank"));
  }
  return layout;
}

Tiling block_cyclic(Index rows, Index cols, const Layout& layout) {
  return {
      Axis(rows, layout.tile), Axis(cols, layout.tile),
      [grid = layout.grid](Index i, Index j) { return static_cast<int>(i % grid.rows * grid.cols + j % grid.cols); },
      layout.grid};
}

std::pair<Tiling::Lines, Tiling::Lines> Tiling::lines_of(int rank) const {
  if (grid.rows == 0) return {};
  if (rank >= grid.rows * grid.cols) return {{rows.count()}, {cols.count()}};
  return {{rank / grid.cols, grid.rows}, {rank % grid.cols, grid.cols}};
}

LocalShape local_shape(Index rows, Index cols, const Layout& layout, int rank) {
  const Grid& grid = layout.grid;
  if (rank >= grid.rows * grid.cols) return {};
  return {dealt(rows, layout.tile, grid.rows, rank / grid.cols), dealt(cols, layout.tile, grid.cols, rank % grid.cols)};
}

double local_bytes(Index rows, Index cols, const Layout& layout, std::size_t element_size, int rank) {
  const LocalShape local = local_shape(rows, cols, layout, rank);
  const double tiles =
      static_cast<double>(ceil_div(local.rows, layout.tile)) * static_cast<double>(ceil_div(local.cols, layout.tile));
  return static_cast<double>(local.rows) * static_cast<double>(local.cols) * static_cast<double>(element_size) +
         tiles * bytes_per_handle;
}

}  // namespace startile::detail
