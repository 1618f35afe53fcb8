#include "data/trace/summary.hpp"

#include <algorithm>

namespace startile::detail {
namespace {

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
  std::ranges::stable_sort(codelets, std::greater(), &TraceSummary::Codelet::seconds);
  return codelets;
}

/// The time up to `limit` in which at least one of these tasks or copies was under way.
template <class Event>
double time_covered(std::vector<Event> events, double limit) {
  std::ranges::sort(events, {}, &Event::start);
  double covered = 0;
  double until = 0;
  for (const Event& event : events) {
    const double end = std::clamp(event.end, until, limit);
    covered += end - std::clamp(event.start, until, limit);
    until = end;
  }
  return covered;
}

std::vector<TraceSummary::Worker> worker_totals(const Trace& trace, double elapsed) {
  std::vector<std::vector<Trace::Task>> tasks(trace.workers.size());
  for (const Trace::Task& task : trace.tasks) tasks[task.worker].push_back(task);
  std::vector<TraceSummary::Worker> workers(tasks.size());
  for (std::size_t k = 0; k < tasks.size(); ++k) workers[k] = {std::ssize(tasks[k]), time_covered(tasks[k], elapsed)};
  return workers;
}

}  // namespace

TraceSummary summarise(const Trace& trace) {
  TraceSummary summary;
  for (const Trace::Task& task : trace.tasks) {
    summary.elapsed = std::max(summary.elapsed, task.end);
    summary.work += task.end - task.start;
  }
  summary.path = critical_path(trace);
  summary.codelets = codelet_totals(trace, summary.path);
  summary.workers = worker_totals(trace, summary.elapsed);
  for (const Trace::Bus& bus : trace.buses) {
    summary.buses.push_back({0, time_covered(bus.copies, summary.elapsed)});
    for (const Trace::Copy& copy : bus.copies) summary.buses.back().bytes += copy.bytes;
  }
  for (const Trace::Message& message : trace.messages) {
    TraceSummary::Traffic& traffic = summary.traffic[{message.from, message.to}];
    ++traffic.messages;
    traffic.bytes += message.bytes;
    summary.bytes += message.bytes;
  }
  return summary;
}

}  // namespace startile::detail
