// HPCG's problem: 26 on the diagonal and −1 for each neighbour of a point, on a box of which each rank has a part.
#pragma once

#include <array>

#include "data/problems/grid_level.hpp"

namespace startile::detail {

/// Along x, y and z.
using Triple = std::array<Index, 3>;

inline Index volume(const Triple& size) { return size[0] * size[1] * size[2]; }

/// How a rank numbers its points, and so in which order it relaxes them.
struct PointOrder {
  /// Into how many blocks the box is cut along each axis. Within one, x runs fastest.
  Triple cuts{1, 1, 1};
  /// Blocks go by the parities of their positions, so that those of one colour do not touch.
  bool colour_blocks = false;
  /// The same for the points within a block.
  bool colour_points = false;
};

struct HpcgGrid {
  static constexpr int levels = 4;
  static constexpr double diagonal = 26;

  /// Each rank's points on the finest level.
  Triple local{};
  Triple ranks{};

  /// Throws InputError, with the nearest sizes that would do, unless the benchmark allows this grid.
  void check(int rank_count) const;

  [[nodiscard]] Index equations() const { return volume(local) * volume(ranks); }
  [[nodiscard]] Index nonzeros(int level) const;

  /// The natural order, in as few blocks as their indices allow.
  [[nodiscard]] PointOrder natural_order() const;
  /// About this many coloured blocks, as far as the coarsest level has points for them.
  [[nodiscard]] PointOrder block_order(Index blocks) const;

  /// With `exaggerated`, the diagonal is that of the spectral test: a million times as large, and for the first nine
  /// points of the whole grid 2 to 10 million times.
  [[nodiscard]] GridLevel level(int level, const PointOrder& order, int rank, bool exaggerated = false) const;
};

/// The grid of ranks that is closest to a cube.
Triple cubic_ranks(Index count);

}  // namespace startile::detail
