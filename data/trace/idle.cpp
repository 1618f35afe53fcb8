#include "data/trace/idle.hpp"

#include <algorithm>

namespace startile::detail {
namespace {

/// What a rank has at one moment. Each is a count.
enum Gauge : short {
  ready_tasks,
  tasks_awaiting_messages,  // and nothing else
  tasks_awaiting_tasks,
  running_tasks,
  copies_under_way,
  busy_submitters,
  unknown_submitters,
  computing_submitters,
  gauge_count
};

using Gauges = std::array<int, gauge_count>;

IdleCause cause_of(const Gauges& has, bool has_other_ranks) {
  if (has[ready_tasks] > 0) return has[copies_under_way] > 0 ? IdleCause::transfer : IdleCause::scheduling;
  if (has[tasks_awaiting_messages] > 0) return IdleCause::message;
  if (has[tasks_awaiting_tasks] > 0 && has[running_tasks] > 0) return IdleCause::dependency;
  if (has[busy_submitters] > 0) return IdleCause::submission;
  // From here on the submitting thread waits, and so the workers wait for what it waits for.
  if (has[copies_under_way] > 0) return IdleCause::transfer;
  if (has[running_tasks] > 0) return IdleCause::dependency;
  if (has[unknown_submitters] > 0) return IdleCause::submission;
  return has_other_ranks ? IdleCause::message : IdleCause::scheduling;
}

struct GaugeChange {
  double time = 0;
  int worker = 0;  // for running_tasks
  Gauge gauge = ready_tasks;
  short step = 0;
};

void add_stretch(std::vector<GaugeChange>& changes, Gauge gauge, double start, double end, int worker = 0) {
  if (end <= start) return;
  changes.push_back({start, worker, gauge, 1});
  changes.push_back({end, worker, gauge, -1});
}

/// When the last task, and the last message, that a node awaits had ended. Both are of the node's own rank.
struct Awaited {
  double tasks = 0;
  double messages = 0;
};

std::vector<Awaited> awaited_times(const Trace& trace, const std::vector<int>& order) {
  std::vector<Awaited> awaited(trace.graph.size());
  for (const int index : order) {
    const Trace::Node& node = trace.graph[index];
    Awaited own = node.task      ? Awaited{trace.tasks[*node.task].end, 0}
                  : node.message ? Awaited{0, trace.messages[*node.message].end}
                                 : awaited[index];
    // What follows a send on its own rank waits until the tile has left.
    for (const int next : node.successors) {
      const std::optional<int> sent = trace.graph[next].message;
      if (sent && !node.task) own.messages = std::max(own.messages, trace.messages[*sent].end);
    }
    for (const int next : node.successors)
      awaited[next] = {std::max(awaited[next].tasks, own.tasks), std::max(awaited[next].messages, own.messages)};
  }
  return awaited;
}

std::vector<std::vector<GaugeChange>> changes_by_rank(const Trace& trace, const std::vector<int>& order) {
  std::vector<std::vector<GaugeChange>> changes(trace.ranks);
  const std::vector<Awaited> awaited = awaited_times(trace, order);
  for (std::size_t node = 0; node < trace.graph.size(); ++node) {
    const std::optional<int> index = trace.graph[node].task;
    if (!index) continue;
    const Trace::Task& task = trace.tasks[*index];
    const double after_tasks = std::clamp(awaited[node].tasks, task.submitted, task.start);
    const double ready = std::clamp(awaited[node].messages, after_tasks, task.start);
    std::vector<GaugeChange>& own = changes[trace.rank_of(task)];
    add_stretch(own, tasks_awaiting_tasks, task.submitted, after_tasks);
    add_stretch(own, tasks_awaiting_messages, after_tasks, ready);
    add_stretch(own, ready_tasks, ready, task.start);
    add_stretch(own, running_tasks, task.start, task.end, task.worker);
  }
  for (const Trace::Bus& bus : trace.buses) {
    for (const Trace::Copy& copy : bus.copies) add_stretch(changes[bus.rank], copies_under_way, copy.start, copy.end);
  }
  for (int rank = 0; rank < trace.ranks; ++rank) {
    for (const Trace::Span& span : trace.submitters[rank]) {
      if (trace.computes(span)) add_stretch(changes[rank], computing_submitters, span.start, span.end);
      if (span.activity == Activity::waiting) continue;
      add_stretch(changes[rank], span.activity == Activity::unrecorded ? unknown_submitters : busy_submitters,
                  span.start, span.end);
    }
  }
  return changes;
}

void add_to(WorkerIdle& sum, const WorkerIdle& term, int factor) {
  for (std::size_t cause = 0; cause < sum.all.size(); ++cause) {
    sum.all[cause] += factor * term.all[cause];
    sum.computing[cause] += factor * term.computing[cause];
  }
}

}  // namespace

// Each rank has a clock for each cause, of which one runs at a time. A worker's idle time is what those show at the
// end, less what they gained while it was busy.
std::vector<WorkerIdle> idle_times(const Trace& trace, const std::vector<int>& order, double first, double last) {
  std::vector<WorkerIdle> idle(trace.workers.size());
  std::vector<int> running(trace.workers.size());  // a GPU's tasks overlap
  std::vector<WorkerIdle> clocks(trace.ranks);
  std::vector<std::vector<GaugeChange>> changes = changes_by_rank(trace, order);
  for (int rank = 0; rank < trace.ranks; ++rank) {
    changes[rank].push_back({last});
    std::ranges::sort(changes[rank], {}, &GaugeChange::time);
    Gauges gauges{};
    double now = first;
    for (const GaugeChange& change : changes[rank]) {
      const double passed = std::clamp(change.time, now, last) - now;
      const auto cause = static_cast<std::size_t>(cause_of(gauges, trace.ranks > 1));
      clocks[rank].all[cause] += passed;
      if (gauges[computing_submitters] > 0) clocks[rank].computing[cause] += passed;
      now = std::min(now + passed, last);
      gauges[change.gauge] += change.step;
      if (change.gauge != running_tasks) continue;
      const bool was_idle = running[change.worker] == 0;
      running[change.worker] += change.step;
      if (was_idle || running[change.worker] == 0) add_to(idle[change.worker], clocks[rank], change.step);
    }
  }
  for (std::size_t worker = 0; worker < idle.size(); ++worker)
    add_to(idle[worker], clocks[trace.workers[worker].rank], 1);
  return idle;
}

}  // namespace startile::detail
