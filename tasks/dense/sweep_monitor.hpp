#pragma once

#include <array>
#include <atomic>
#include <limits>
#include <optional>

#include "tasks/checkpoint/checkpoint.hpp"

namespace startile::detail {

/// What a factorisation tells while it runs, as parts of its operations on tiles.
struct SweepProgress {
  /// May be empty.
  std::function<void(double submitted)> hear{};
  /// What a checkpoint supplied.
  double resumed_part = 0;
};

/// Follows a sweep over a lower triangle: it counts the progress, saves and resumes it, and stops at a failure.
/// Tile (i, j) takes j + 1 operations in a fixed order, so a count for each tile says where a run stands.
class SweepMonitor {
 public:
  /// Collective. Resumes if the checkpoint, which may be null, has a level of this name.
  SweepMonitor(TileStore& a, CheckpointStore* checkpoint, const std::string& level, SweepProgress& progress);

  /// A task may call it with the row at which the factorisation failed, also after this object's end.
  [[nodiscard]] std::function<void(Index row)> failure_handler() const;
  /// Collective. Waits for all tasks, and returns the first row that failed.
  std::optional<Index> finish();

 private:
  friend class Sweep;
  static constexpr Index no_failure = std::numeric_limits<Index>::max();

  [[nodiscard]] bool counts_tiles() const { return checkpoint_ != nullptr; }
  /// Whether tile (i, j) still needs operation k, which it is then taken to get.
  bool takes(Index k, Index i, Index j);
  /// Counts operations that only other ranks submit.
  void pass_over(Index operations) { submitted_ += operations; }
  /// Collective. Returns whether to go on.
  bool end_step();

  int& done(Index i, Index j) { return done_[i * (i + 1) / 2 + j]; }
  /// Returns false if it finds a failure instead.
  bool save_if_due();
  std::optional<Index> first_failure();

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
