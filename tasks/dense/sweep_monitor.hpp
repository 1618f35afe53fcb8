#pragma once

#include <array>
#include <atomic>
#include <limits>
#include <optional>

#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/dense/sweep.hpp"

namespace startile::detail {

/// What a factorisation tells while it runs, as parts of its operations on tiles.
struct SweepProgress {
  /// May be empty.
  std::function<void(double submitted)> hear{};
  /// What a checkpoint supplied.
  double resumed_part = 0;
};

/// Follows the sweep of a factorisation: it counts the progress, saves and resumes it, and stops at a failure.
/// Column j takes j + 1 steps in a fixed order, so a count for each column says where a run stands; or one for each
/// tile, in a sweep over the lower triangle.
class SweepMonitor {
 public:
  /// Collective. Resumes if the checkpoint, which may be null, has a level of this name.
  SweepMonitor(Sweep::Shape shape, TileStore& a, CheckpointStore* checkpoint, const std::string& level,
               SweepProgress& progress);

  /// Collective, for a sweep by columns. Checkpoints keep tile (i, j) too, once panel(i, j) is finished; that is -1 for
  /// an unused tile.
  void keep_with_panels(const std::string& name, TileStore& tiles, std::function<Index(Index, Index)> panel);

  /// A task may call it with the row at which the factorisation failed, also after this object's end.
  [[nodiscard]] std::function<void(Index row)> failure_handler() const;
  /// Collective. Waits for all tasks, and returns the first row that failed.
  std::optional<Index> finish();

 private:
  friend class Sweep;
  static constexpr Index no_failure = std::numeric_limits<Index>::max();

  [[nodiscard]] bool counts_tiles() const { return checkpoint_ != nullptr && !by_columns_; }
  /// Whether tile (i, j) still needs operation k, which it is then taken to get.
  bool takes(Index k, Index i, Index j);
  /// Counts operations that only other ranks submit.
  void pass_over(Index operations) { submitted_ += by_columns_ ? 0 : operations; }
  /// Collective. Returns whether to go on.
  bool end_step(Index k, TileRange cols);

  int& done(Index i, Index j) { return done_[by_columns_ ? j : i * (i + 1) / 2 + j]; }
  /// Returns false if it finds a failure instead.
  bool save_if_due();
  std::optional<Index> first_failure();

  bool by_columns_;
  Context& context_;
  CheckpointStore* checkpoint_;
  SweepProgress& progress_;
  std::shared_ptr<std::atomic<Index>> first_failure_ = std::make_shared<std::atomic<Index>>(no_failure);
  std::vector<int> done_;
  CheckpointScope scope_;
  double operations_ = 1;
  Index submitted_ = 0;
  Index saved_ = 0;
  std::array<Index, 3> step_starts_{};  // what had entered the window of pending tasks when the last steps began
};

}  // namespace startile::detail
