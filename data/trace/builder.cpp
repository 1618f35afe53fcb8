#include "data/trace/builder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/io/text_scan.hpp"
#include "data/trace/records.hpp"
#include "data/trace/submitter.hpp"

namespace startile::detail {
namespace {

/// A GPU has a number as its worker does, and any other memory only if there are several of its kind.
std::vector<std::string> memory_names(const std::vector<std::string_view>& kinds) {
  std::vector<std::string> names;
  std::map<std::string_view, int> seen;
  for (const std::string_view kind : kinds) {
    const bool numbered = kind == "CUDA" || std::count(kinds.begin(), kinds.end(), kind) > 1;
    names.push_back(printable(kind) + (numbered ? fmt::format(" {}", seen[kind]++) : ""));
  }
  return names;
}

void require_all(const std::string& file, std::string_view noun, Index found, Index declared) {
  if (found >= declared) return;
  refuse("{}: the trace is damaged or cut short: it has {} of the run's {}", file, found, counted(declared, noun));
}

}  // namespace

void TraceBuilder::add_rank(const TraceSeal& seal) {
  constexpr Index most_workers = 4096;
  if (seal.cpu_workers < 1 || seal.cuda_workers < 0 || std::max(seal.cpu_workers, seal.cuda_workers) > most_workers)
    refuse_line("a rank cannot have {} CPU workers and {} GPUs", seal.cpu_workers, seal.cuda_workers);
  const int rank = trace_.ranks++;
  for (Index k = 0; k < seal.cuda_workers; ++k) trace_.workers.push_back({rank, fmt::format("CUDA {}", k), true});
  for (Index k = 0; k < seal.cpu_workers; ++k) trace_.workers.push_back({rank, fmt::format("CPU {}", k)});
  first_worker_.push_back(static_cast<int>(trace_.workers.size()));
  memories_.push_back(memory_names(split_words(seal.memories)));
  barriers_.emplace_back();
  notes_.add_rank();
  declared_tasks_ += std::clamp<Index>(seal.tasks, 0, largest_count);
  declared_messages_ += std::clamp<Index>(seal.messages, 0, largest_count);
}

// A job may be named before it is described.
int TraceBuilder::node_of(Job job) {
  if (job.number < 0 || job.number > largest_count) refuse_line("there is no job {}", job.number);
  const Index key = job.rank * (largest_count + 1) + job.number;
  const auto [place, is_new] = nodes_.try_emplace(key, static_cast<int>(trace_.graph.size()));
  if (is_new) trace_.graph.emplace_back();
  return place->second;
}

int TraceBuilder::codelet_named(std::string_view name) {
  const auto [place, is_new] = codelets_.try_emplace(printable(name), static_cast<int>(trace_.codelets.size()));
  if (is_new) trace_.codelets.push_back(place->first);
  return place->second;
}

void TraceBuilder::add_dependency(Job before, Job after) {
  const int to = node_of(after);
  if (const int from = node_of(before); from != to) trace_.graph[from].successors.push_back(to);
}

void TraceBuilder::add_task(Job job, const Execution& execution) {
  const int node = node_of(job);
  if (trace_.graph[node].task) refuse_line("job {} has run before", job.number);
  if (execution.worker < 0 || execution.worker >= workers_of(job.rank))
    refuse_line("there is no worker {}", execution.worker);
  if (execution.end < execution.start) refuse_line("the task ends before it starts");
  trace_.graph[node].task = static_cast<int>(trace_.tasks.size());
  trace_.tasks.push_back({.codelet = codelet_named(execution.name),
                          .worker = first_worker_[job.rank] + static_cast<int>(execution.worker),
                          .submitted = std::min(execution.submitted, execution.start),
                          .start = execution.start,
                          .end = execution.end,
                          .tile = tile_of_tag(execution.tag),
                          .iteration = execution.iteration});
  if (trace_.tasks.back().tile) ++tasks_with_tiles_;
}

void TraceBuilder::add_receive(Job job, int tag) { receives_[{job.rank, tag}] = node_of(job); }

void TraceBuilder::add_message(const Trace::Message& message, int tag, std::optional<Job> send) {
  const auto receive = receives_.find({message.to, tag});
  if (receive == receives_.end()) refuse_line("there is no receive for this message; are the tasks cut short?");
  const auto node = static_cast<int>(trace_.graph.size());
  trace_.graph.push_back({std::nullopt, static_cast<int>(trace_.messages.size()), {receive->second}});
  trace_.messages.push_back(message);
  if (!send) return;
  const int sender = node_of(*send);
  trace_.graph[sender].successors.push_back(node);
}

void TraceBuilder::add_copy(int rank, Index from, Index to, const Trace::Copy& copy) {
  if (std::min(from, to) < 0 || std::max(from, to) >= memories_of(rank)) refuse_line("a copy has an unknown memory");
  copies_[{rank, from, to}].push_back({copy.bytes, copy.start, std::max(copy.start, copy.end)});
}

void TraceBuilder::require_all_tasks(const std::string& file) const {
  require_all(file, "task", tasks_with_tiles_, declared_tasks_);
}

void TraceBuilder::require_all_messages(const std::string& file) const {
  require_all(file, "message", std::ssize(trace_.messages), declared_messages_);
}

template <class Change>
void TraceBuilder::change_times(Change change) {
  const auto change_both = [&](int rank, auto& event) {
    event.start = change(rank, event.start);
    event.end = change(rank, event.end);
  };
  for (Trace::Task& task : trace_.tasks) {
    task.submitted = change(trace_.rank_of(task), task.submitted);
    change_both(trace_.rank_of(task), task);
  }
  for (Trace::Message& message : trace_.messages) {
    message.start = change(message.from, message.start);
    message.end = change(message.to, message.end);
  }
  for (Trace::Bus& bus : trace_.buses) {
    for (Trace::Copy& copy : bus.copies) change_both(bus.rank, copy);
  }
  for (int rank = 0; rank < trace_.ranks; ++rank) {
    for (Trace::Span& span : trace_.submitters[rank]) change_both(rank, span);
  }
}

void TraceBuilder::order_tasks() {
  std::vector<int> order(trace_.tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int task) { return trace_.tasks[task].start; });
  std::vector<int> place(order.size());
  std::vector<Trace::Task> sorted;
  sorted.reserve(order.size());
  for (const int task : order) {
    place[task] = static_cast<int>(sorted.size());
    sorted.push_back(trace_.tasks[task]);
  }
  trace_.tasks = std::move(sorted);
  for (Trace::Node& node : trace_.graph) {
    if (node.task) node.task = place[*node.task];
  }
}

Trace TraceBuilder::finish() && {
  nodes_ = {};
  for (auto& [route, copies] : copies_) {
    const auto& [rank, from, to] = route;
    trace_.buses.push_back({rank, memories_[rank][from], memories_[rank][to], std::move(copies)});
  }
  std::move(notes_).move_into(trace_);
  // The clocks differ, and drift, so all are set to rank 0's at both barriers.
  change_times([&](int rank, double time) {
    const auto [first, last] = barriers_[rank];
    const double length = barriers_[0].second - barriers_[0].first;
    return barriers_[0].first + (time - first) * (last > first && length > 0 ? length / (last - first) : 1);
  });
  double origin = HUGE_VAL;
  for (const Trace::Task& task : trace_.tasks) origin = std::min(origin, task.submitted);
  for (const auto& spans : trace_.submitters) origin = spans.empty() ? origin : std::min(origin, spans.front().start);
  change_times([&](int /*rank*/, double time) { return time - origin; });
  order_tasks();
  complete_submitters(trace_);
  return std::move(trace_);
}

}  // namespace startile::detail
