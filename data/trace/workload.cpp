#include "data/trace/workload.hpp"

#include <algorithm>
#include <set>

namespace startile::detail {
namespace {

/// Returns how many workers count on each rank.
std::vector<int> add_workers(const Trace& trace, const TraceSummary& summary, Workload& load) {
  std::vector<int> gpus(trace.ranks);
  std::vector<int> counts(trace.ranks);
  for (std::size_t k = 0; k < trace.workers.size(); ++k) {
    const Trace::Worker& worker = trace.workers[k];
    if (worker.is_gpu) ++gpus[worker.rank];
    if (!worker.is_gpu && gpus[worker.rank] > 0) continue;
    load.has_gpu = load.has_gpu || worker.is_gpu;
    ++counts[worker.rank];
    ++load.workers;
    std::ranges::transform(load.idle, summary.workers[k].idle.computing, load.idle.begin(), std::plus());
  }
  for (double& seconds : load.idle) seconds /= load.workers;
  return counts;
}

double weighted_median(std::vector<double> lengths, double sum) {
  std::ranges::sort(lengths);
  double below = 0;
  for (const double length : lengths) {
    below += length;
    if (2 * below >= sum) return length;
  }
  return 0;
}

void add_main_codelet(const Trace& trace, Workload& load) {
  std::set<std::pair<Index, Index>> tiles;
  for (const Trace::Task& task : trace.tasks) {
    if (task.codelet != load.codelet || !task.tile || !trace.computes(task)) continue;
    tiles.emplace(task.tile->i, task.tile->j);
    load.tile_rows = std::max(load.tile_rows, task.tile->i + 1);
    load.tile_cols = std::max(load.tile_cols, task.tile->j + 1);
  }
  load.tiles = std::ssize(tiles);
  for (const Trace::Kernel& kernel : trace.kernels) {
    if (kernel.codelet != load.codelet) continue;
    load.is_dense = load.is_dense || kernel.flops > 0;
    // The tile that was asked for may be larger than the matrix.
    load.tile = std::max(load.tile, std::min(trace.run.tile, kernel.longest_side));
  }
}

}  // namespace

Workload workload_of(const Trace& trace, const TraceSummary& summary) {
  Workload load;
  for (const auto& spans : trace.submitters) {
    for (const Trace::Span& span : spans) {
      if (span.activity != Activity::other) load.length += (span.end - span.start) / trace.ranks;
      if (trace.computes(span)) load.computing += (span.end - span.start) / trace.ranks;
    }
  }
  load.length = std::max({load.length, summary.work_bound, summary.path.seconds});
  const std::vector<int> workers = add_workers(trace, summary, load);

  std::vector<double> codelet_work(trace.codelets.size());
  load.rank_work.resize(trace.ranks);
  std::vector<double> lengths;
  for (const Trace::Task& task : trace.tasks) {
    if (!trace.computes(task)) continue;
    const double seconds = task.end - task.start;
    lengths.push_back(seconds);
    load.work += seconds;
    codelet_work[task.codelet] += seconds;
    load.rank_work[trace.rank_of(task)] += seconds / workers[trace.rank_of(task)];
  }
  for (const int index : summary.path.tasks) {
    if (const Trace::Task& task = trace.tasks[index]; trace.computes(task)) load.critical += task.end - task.start;
  }
  load.computing = std::max({load.computing, load.work / load.workers, load.critical});
  load.median_task = weighted_median(std::move(lengths), load.work);
  load.imbalance = std::ranges::max(load.rank_work) - load.work / load.workers;
  for (const Trace::Message& message : trace.messages)
    load.in_flight += std::max(message.end - message.start, 0.0) / trace.ranks;
  load.codelet = static_cast<int>(std::ranges::max_element(codelet_work) - codelet_work.begin());
  add_main_codelet(trace, load);
  return load;
}

}  // namespace startile::detail
