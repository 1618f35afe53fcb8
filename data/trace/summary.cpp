#include "data/trace/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace startile::detail {
namespace {

/// The trace has a codelet's time on each kind of device. Several implementations share that by their own timings.
void add_kernels(const Trace& trace, std::vector<TraceSummary::Codelet>& codelets) {
  std::map<std::pair<int, bool>, double> traced;
  std::map<std::pair<int, bool>, double> weights;
  const auto weight = [](const Trace::Kernel& kernel) { return kernel.on_gpu ? kernel.bytes : kernel.seconds; };
  for (const Trace::Task& task : trace.tasks)
    traced[{task.codelet, trace.workers[task.worker].is_gpu}] += task.end - task.start;
  for (const Trace::Kernel& kernel : trace.kernels) weights[{kernel.codelet, kernel.on_gpu}] += weight(kernel);
  for (int index = 0; index < std::ssize(trace.kernels); ++index) {
    const Trace::Kernel& kernel = trace.kernels[index];
    const std::pair key(kernel.codelet, kernel.on_gpu);
    TraceSummary::Codelet& codelet = codelets[kernel.codelet];
    codelet.flops += kernel.flops;
    codelet.bytes += kernel.bytes;
    codelet.kernels.push_back({index, traced[key] * share_of(weight(kernel), weights[key])});
  }
}

std::vector<TraceSummary::Codelet> codelet_totals(const Trace& trace, const CriticalPath& path) {
  std::vector<TraceSummary::Codelet> codelets(trace.codelets.size());
  for (const Trace::Task& task : trace.tasks) {
    TraceSummary::Codelet& codelet = codelets[task.codelet];
    codelet.index = task.codelet;
    ++codelet.tasks;
    codelet.seconds += task.end - task.start;
  }
  for (const int index : path.tasks) {
    const Trace::Task& task = trace.tasks[index];
    codelets[task.codelet].critical_seconds += task.end - task.start;
  }
  add_kernels(trace, codelets);
  std::ranges::stable_sort(codelets, std::greater(), &TraceSummary::Codelet::seconds);
  return codelets;
}

/// The time up to a limit in which at least one task or copy was under way. They must come in the order of their
/// starts.
struct Cover {
  double seconds = 0;
  double until = 0;

  void add(double start, double end, double limit) {
    end = std::clamp(end, until, limit);
    seconds += end - std::clamp(start, until, limit);
    until = end;
  }
};

/// Cuts one rank's time into stretches, from the start on.
class PhaseCutter {
 public:
  explicit PhaseCutter(const std::vector<Trace::Span>& spans) : span_(spans.begin()), last_(spans.end() - 1) {}

  /// Time in which no task runs.
  void pass_to(double time, const Trace::Task* next) {
    while (now_ < time) {
      while (span_ != last_ && span_->end <= now_) ++span_;
      give(span_ == last_ ? time : std::min(time, span_->end), phase_before(next));
    }
  }

  void give(double end, int phase) {
    if (end <= now_) return;
    if (stretches.empty() || stretches.back().phase != phase) stretches.push_back({now_, end, phase});
    now_ = stretches.back().end = end;
  }

  std::vector<TraceSummary::Stretch> stretches;

 private:
  /// A thread that waits does so for the next task, or else for the other ranks to finish what came last.
  [[nodiscard]] int phase_before(const Trace::Task* next) const {
    if (span_->activity != Activity::waiting) return span_->phase;
    if (next != nullptr && next->submitted <= now_) return next->phase;
    return span_->phase == 0 && !stretches.empty() ? stretches.back().phase : span_->phase;
  }

  std::vector<Trace::Span>::const_iterator span_;
  std::vector<Trace::Span>::const_iterator last_;
  double now_ = 0;
};

void add_phases(const Trace& trace, TraceSummary& summary) {
  summary.phases.resize(trace.phases.size());
  std::vector<PhaseCutter> cutters(trace.submitters.begin(), trace.submitters.end());
  for (const Trace::Task& task : trace.tasks) {
    ++summary.phases[task.phase].tasks;
    summary.phases[task.phase].task_seconds += task.end - task.start;
    cutters[trace.rank_of(task)].pass_to(task.start, &task);
    cutters[trace.rank_of(task)].give(task.end, task.phase);
  }
  for (int rank = 0; rank < trace.ranks; ++rank) {
    cutters[rank].pass_to(summary.length, nullptr);
    for (const auto& [start, end, phase] : cutters[rank].stretches)
      summary.phases[phase].seconds += (end - start) / trace.ranks;
    summary.stretches.push_back(std::move(cutters[rank].stretches));
    TraceSummary::ActivityTimes& times = summary.submitters.emplace_back();
    for (const Trace::Span& span : trace.submitters[rank])
      times.at(static_cast<std::size_t>(span.activity)) += span.end - span.start;
  }
}

void add_transfers(const Trace& trace, double last, TraceSummary& summary) {
  for (const Trace::Bus& bus : trace.buses) {
    std::vector<Trace::Copy> copies = bus.copies;
    std::ranges::sort(copies, {}, &Trace::Copy::start);
    Cover cover;
    Index bytes = 0;
    for (const Trace::Copy& copy : copies) {
      cover.add(copy.start, copy.end, last);
      bytes += copy.bytes;
    }
    summary.buses.push_back({bytes, cover.seconds});
  }
  for (const Trace::Message& message : trace.messages) {
    TraceSummary::Traffic& traffic = summary.traffic[{message.from, message.to}];
    ++traffic.messages;
    traffic.bytes += message.bytes;
    summary.bytes += message.bytes;
  }
}

}  // namespace

TraceSummary summarise(const Trace& trace) {
  TraceSummary summary;
  const double first = trace.tasks.empty() ? 0 : trace.tasks.front().start;
  double last = 0;
  for (const Trace::Task& task : trace.tasks) {
    last = std::max(last, task.end);
    summary.work += task.end - task.start;
  }
  summary.length = trace.submitters.front().back().end;
  summary.elapsed = last - first;
  summary.work_bound = summary.work / static_cast<double>(trace.workers.size());
  const std::vector<int> order = dependency_order(trace.graph);
  summary.path = critical_path(trace, order);
  summary.codelets = codelet_totals(trace, summary.path);

  for (const WorkerIdle& idle : idle_times(trace, order, first, last)) summary.workers.push_back({.idle = idle});
  std::vector<Cover> covers(trace.workers.size());
  for (const Trace::Task& task : trace.tasks) {
    covers[task.worker].add(task.start, task.end, last);
    ++summary.workers[task.worker].tasks;
    summary.workers[task.worker].busy_seconds = covers[task.worker].seconds;
  }
  add_phases(trace, summary);
  add_transfers(trace, last, summary);
  return summary;
}

std::string format_time(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.1f} us", seconds * 1e6);
}

std::string format_share(double part, double whole) {
  return fmt::format("{:.1f}%", 100 * share_of(std::max(part, 0.0), whole));
}

std::string format_rate(double flops, double bytes, double seconds) {
  if (flops > 0) return fmt::format("{:.1f} GFLOP/s", share_of(flops, seconds) / 1e9);
  return bytes > 0 ? fmt::format("{:.1f} GB/s", share_of(bytes, seconds) / 1e9) : "-";
}

}  // namespace startile::detail
