#pragma once

#include "data/trace/summary.hpp"

namespace startile::detail {

/// The part of a run that computes on tiles, which is what the findings are about. Loading, saving, checks and set-up
/// on the host are left out. On a rank with a GPU, only the GPUs count as workers. Times are in seconds.
struct Workload {
  /// Of the whole run, less the time that the program spent outside Startile.
  double length = 0;
  /// Of this part, as the mean over the ranks.
  double computing = 0;
  int workers = 0;
  bool has_gpu = false;
  /// The mean over the workers.
  IdleTimes idle{};

  /// The sum of its tasks' times, and of those on the critical path.
  double work = 0;
  double critical = 0;
  /// Half of the work is in tasks that are no longer than this.
  double median_task = 0;
  /// The work of each rank over its workers, and how far the largest lies above the mean.
  std::vector<double> rank_work;
  double imbalance = 0;
  /// For how long a rank had messages on their way to it, on average. Those that overlap count twice.
  double in_flight = 0;

  /// The codelet with the most work; how many tiles its tasks are for, and the rows and columns that those span.
  int codelet = 0;
  Index tiles = 0;
  Index tile_rows = 1;
  Index tile_cols = 1;
  /// It is a step of a dense product or factorisation.
  bool is_dense = false;
  /// The edge of those tiles, or 0 if the recording does not say.
  Index tile = 0;
};

/// The trace must have a task.
Workload workload_of(const Trace& trace, const TraceSummary& summary);

}  // namespace startile::detail
