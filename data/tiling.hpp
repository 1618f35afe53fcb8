// Where a matrix is cut, and which rank has each piece.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "config/scalar.hpp"
#include "startile/data/matrix.hpp"

namespace startile::detail {

/// The cuts along one dimension.
class Axis {
 public:
  /// One tile of one element.
  Axis() : Axis(1) {}
  /// Equal tiles, the last one short.
  explicit Axis(Index size, Index tile = 1) : size_(size), tile_(tile), count_(ceil_div(size, tile)) {}
  /// Tile i covers [starts[i], starts[i + 1]).
  explicit Axis(std::vector<Index> starts);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index start(Index i) const { return starts_ ? (*starts_)[i] : std::min(i * tile_, size_); }
  [[nodiscard]] Index extent(Index i) const { return start(i + 1) - start(i); }
  [[nodiscard]] Index longest() const { return std::min(tile_, size_); }
  /// The edge that was asked for, which may exceed the size.
  [[nodiscard]] Index edge() const { return tile_; }
  /// The tile that holds an index.
  [[nodiscard]] Index find(Index index) const;

  bool operator==(const Axis& other) const;

 private:
  Index size_;
  Index tile_;
  Index count_;
  std::shared_ptr<const std::vector<Index>> starts_;
};

/// The owner of a tile that each rank keeps for itself.
inline constexpr int every_rank = -1;

struct Tiling {
  Axis rows;
  Axis cols;
  std::function<int(Index, Index)> owner;
  /// If the owners are block-cyclic, their grid, so that a rank can find its tiles without asking about the others.
  Grid grid{};
  /// The rows of tiles are equal work and come out even among the workers, so each can keep to one worker and its
  /// cache.
  bool has_home_workers = false;

  /// A vector cut and spread like the first column.
  [[nodiscard]] Tiling column() const { return {rows, Axis(), owner, grid, has_home_workers}; }

  /// The rows of tiles that a rank owns in the first column.
  [[nodiscard]] std::vector<Index> rows_of(int rank) const {
    std::vector<Index> own;
    for (Index i = 0; i < rows.count(); ++i) {
      if (owner(i, 0) == rank) own.push_back(i);
    }
    return own;
  }

  /// The rows and the columns of tiles in which a rank may own some.
  struct Lines {
    Index first = 0;
    Index step = 1;
  };
  [[nodiscard]] std::pair<Lines, Lines> lines_of(int rank) const;
};

/// The owners of one row or column of tiles, which the ranks hold in turn.
inline std::function<int(Index, Index)> ranks_in_turn(int ranks) {
  return [ranks](Index i, Index j) { return static_cast<int>((i + j) % ranks); };
}

/// Fills in the default grid. Throws InputError for a bad shape, tile or grid.
Layout checked_layout(Index rows, Index cols, Layout layout, std::size_t element_size, int ranks);

/// For a layout that checked_layout returned.
Tiling block_cyclic(Index rows, Index cols, const Layout& layout);

/// One rank's share of a block-cyclic matrix.
struct LocalShape {
  Index rows = 0;
  Index cols = 0;
};
LocalShape local_shape(Index rows, Index cols, const Layout& layout, int rank);

/// Of the largest tile.
inline double tile_entries(Index rows, Index cols, const Layout& layout) {
  return static_cast<double>(std::min(rows, layout.tile)) * static_cast<double>(std::min(cols, layout.tile));
}

/// What StarPU's record of a tile takes, at most.
inline constexpr double bytes_per_handle = 8192;

/// The memory that one rank's share takes, with StarPU's records of its tiles.
double local_bytes(Index rows, Index cols, const Layout& layout, std::size_t element_size, int rank);

}  // namespace startile::detail
