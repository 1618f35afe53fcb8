// The loop that dense products, triangular solves and factorisations share.
//
// Step k finishes a panel of the result, and then updates tiles (i, j) with left(i, k) times right(k, j). An algorithm
// gives the tasks. The sweep cuts the work into blocks that fit in memory, leaves out other ranks' tasks and what a
// checkpoint supplied, runs the next panel early, and drops copies of the factors after their last use.
#pragma once

#include <functional>

#include "tasks/dense/blocking.hpp"

namespace startile::detail {

class SweepMonitor;

/// All calls are collective.
class Sweep {
 public:
  enum Shape {
    /// No panel; every step updates every tile.
    product,
    /// The same for the lower triangle.
    lower_product,
    /// The panel is column k from the diagonal down, and the update the lower triangle to its right.
    lower_triangle,
    /// The panel is column k from the diagonal down, and the update all that lies to its right. A block has whole
    /// columns, so that a step may mix their rows.
    columns,
    /// The panel is row k, and the update the rows below it.
    forward,
    /// The same from the last row up.
    backward
  };
  using Factor = std::function<TileId(Index, Index)>;
  using TileTask = std::function<void(Index i, Index j)>;

  /// If it is turned, the sweep's tile (i, j) is its tile (j, i).
  struct Result {
    TileStore& tiles;
    bool is_turned = false;
  };

  /// There is a step for each tile of `inner`.
  Sweep(Shape shape, Result result, Axis inner, Factor left, Factor right, SweepMonitor* monitor = nullptr);

  /// With `columns`: a block must leave room for so many more tiles, which a step uses again and again.
  void leave_room_for(Index tiles) { passing_ += tiles; }

  /// Calls step(k) for each step of each block, until the monitor says to stop. A step calls the functions below.
  void run(const std::function<void(Index k)>& step);

  /// Calls task(i, j) for the panel's tiles in the current block, in order. With `columns`, (k, k) stands for all.
  void panel(const TileTask& task);
  /// The same for the update. The task must run on the owner of tile (i, j), and read only its two factors.
  void update(const TileTask& task) { update(task, true); }
  /// For tasks that run elsewhere: every rank then sees them all.
  void update_everywhere(const TileTask& task) { update(task, false); }
  /// With `columns`: calls task(k, j) for each column of the update, on every rank.
  void each_column(const TileTask& task);

 private:
  /// Returns whether to go on.
  bool run_block(const std::function<void(Index)>& step, TracedIteration& iteration);
  [[nodiscard]] Index steps_of_block() const;
  [[nodiscard]] bool is_triangle() const { return shape_ == lower_triangle || shape_ == lower_product; }
  [[nodiscard]] bool is_factorisation() const { return shape_ == lower_triangle || shape_ == columns; }
  void update(const TileTask& task, bool prunes);
  void submit(const TileTask& task, Index i, Index j, int priority);
  void drop_factors(Index k) const;

  Shape shape_;
  TileStore& result_;
  bool is_turned_;
  Axis inner_;
  Factor left_;
  Factor right_;
  SweepMonitor* monitor_;
  TileRange rows_{};
  TileRange cols_{};
  Index k_ = 0;
  bool is_whole_ = true;
  Index passing_ = 4;
};

}  // namespace startile::detail
