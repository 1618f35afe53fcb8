#include <algorithm>

#include "config/message.hpp"
#include "drivers/report/report.hpp"
#include "drivers/report/trace/analysis.hpp"
#include "drivers/report/trace/text_table.hpp"

namespace startile::detail {
namespace {

std::string findings_text(const std::vector<Finding>& findings) {
  std::string text;
  int number = 0;
  for (const Finding& finding : findings) {
    text += fmt::format("\n{}. {} (about {})\n   Seen: {}.\n   Try:  {}\n", ++number, finding.title,
                        format_time(finding.seconds), finding.evidence, finding.advice);
  }
  return text;
}

/// A codelet with several implementations has a row for each below its own.
std::string codelet_table(const Trace& trace, const TraceSummary& summary) {
  TextTable rows{{"codelet", "tasks", "time", "share", "mean", "on critical path", "implementation", "rate"}};
  const auto add_row = [&](const std::string& name, Index tasks, double seconds, const std::string& critical) {
    rows.push_back({name, std::to_string(tasks), format_time(seconds), format_share(seconds, summary.work),
                    format_time(share_of(seconds, static_cast<double>(tasks))), critical});
  };
  for (const TraceSummary::Codelet& codelet : summary.codelets) {
    add_row(trace.codelets[codelet.index], codelet.tasks, codelet.seconds,
            codelet.critical_seconds > 0 ? format_time(codelet.critical_seconds) : "-");
    for (const auto& [index, seconds] : codelet.kernels) {
      const Trace::Kernel& kernel = trace.kernels[index];
      if (codelet.kernels.size() > 1) add_row("", kernel.tasks, seconds, "");
      rows.back().push_back(kernel.implementation);
      rows.back().push_back(format_rate(kernel.flops, kernel.bytes, seconds));
    }
  }
  if (trace.kernels.empty()) rows.front().resize(6);
  return aligned(rows);
}

std::string phase_table(const Trace& trace, const TraceSummary& summary) {
  TextTable rows{{"phase", "time", "share", "tasks", "task time"}};
  for (std::size_t k = 1; k < trace.phases.size() + (trace.phases.size() > 1 ? 1 : 0); ++k) {
    const std::size_t place = k % trace.phases.size();  // the time outside any phase comes last
    const auto& [seconds, tasks, task_seconds] = summary.phases[place];
    rows.push_back({trace.phases[place].name, format_time(seconds), format_share(seconds, summary.length),
                    std::to_string(tasks), tasks > 0 ? format_time(task_seconds) : "-"});
  }
  return aligned(rows);
}

std::string submitter_table(const TraceSummary& summary) {
  TextTable rows{{"submitting thread"}};
  for (std::size_t rank = 0; rank < summary.submitters.size(); ++rank) rows.push_back({fmt::format("rank {}", rank)});
  for (std::size_t activity = 0; activity < activity_names.size(); ++activity) {
    if (std::ranges::all_of(summary.submitters, [&](const auto& times) { return times[activity] == 0; })) continue;
    rows[0].emplace_back(activity_names[activity]);
    for (std::size_t rank = 0; rank < summary.submitters.size(); ++rank)
      rows[rank + 1].push_back(format_share(summary.submitters[rank][activity], summary.length));
  }
  return aligned(rows);
}

std::string name_of(const Trace::Worker& worker) { return fmt::format("rank {} {}", worker.rank, worker.name); }

std::string worker_table(const Trace& trace, const TraceSummary& summary) {
  TextTable rows{{"worker", "tasks", "busy", "idle"}};
  for (std::size_t k = 0; k < trace.workers.size(); ++k) {
    const double busy = summary.workers[k].busy_seconds;
    rows.push_back({name_of(trace.workers[k]), std::to_string(summary.workers[k].tasks),
                    format_share(busy, summary.elapsed), format_share(summary.elapsed - busy, summary.elapsed)});
  }
  return aligned(rows);
}

std::string idle_table(const Trace& trace, const TraceSummary& summary) {
  TextTable rows{{"idle, waiting for"}};
  rows[0].insert(rows[0].end(), idle_cause_names.begin(), idle_cause_names.end());
  for (std::size_t k = 0; k < trace.workers.size(); ++k) {
    rows.push_back({name_of(trace.workers[k])});
    for (const double seconds : summary.workers[k].idle.all)
      rows.back().push_back(format_share(seconds, summary.elapsed));
  }
  return aligned(rows);
}

std::string bus_table(const Trace& trace, const TraceSummary& summary) {
  TextTable rows{{"bus", "copies", "bytes", "busy"}};
  for (std::size_t k = 0; k < trace.buses.size(); ++k) {
    const Trace::Bus& bus = trace.buses[k];
    rows.push_back({fmt::format("rank {} {} to {}", bus.rank, bus.from, bus.to), std::to_string(bus.copies.size()),
                    format_bytes(static_cast<double>(summary.buses[k].bytes)),
                    format_share(summary.buses[k].busy_seconds, summary.elapsed)});
  }
  return aligned(rows);
}

/// Only the busiest pairs, since there may be thousands.
std::string traffic_table(const TraceSummary& summary) {
  constexpr std::size_t most = 16;
  std::vector<std::pair<std::pair<int, int>, TraceSummary::Traffic>> pairs(summary.traffic.begin(),
                                                                           summary.traffic.end());
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return pair.second.bytes; });
  pairs.resize(std::min(pairs.size(), most));
  TextTable rows{{"ranks", "messages", "bytes"}};
  for (const auto& [ranks, traffic] : pairs) {
    rows.push_back({fmt::format("{} to {}", ranks.first, ranks.second), std::to_string(traffic.messages),
                    format_bytes(static_cast<double>(traffic.bytes))});
  }
  const std::size_t others = summary.traffic.size() - pairs.size();
  return aligned(rows) + (others > 0 ? fmt::format("and {} more; --json lists all\n", others) : "");
}

}  // namespace

std::string summary_text(const Analysis& run, const std::string& saved) {
  const Trace& trace = run.trace;
  const TraceSummary& summary = run.summary;
  Report head;
  head.line("trace", fmt::format("{} on {}, {}", counted(std::ssize(trace.tasks), "task"), counted(trace.ranks, "rank"),
                                 counted(std::ssize(trace.workers), "worker")));
  if (!trace.run.command.empty()) head.line("command", trace.run.command);
  if (!trace.run.scheduler.empty()) {
    head.line("settings",
              "scheduler " + trace.run.scheduler +
                  (trace.run.tile > 0 ? fmt::format(", tile {}, grid {}", trace.run.tile, grid_of(trace.run)) : ""));
  }
  head.line("whole run", format_time(summary.length));
  head.line("elapsed", format_time(summary.elapsed));
  head.line("critical path",
            fmt::format("{} ({} of elapsed), through {} and {}", format_time(summary.path.seconds),
                        format_share(summary.path.seconds, summary.elapsed),
                        counted(std::ssize(summary.path.tasks), "task"), counted(summary.path.messages, "message")));
  head.line("work",
            fmt::format("{}, which is {} for each worker", format_time(summary.work), format_time(summary.work_bound)));
  const double bound = std::max(summary.work_bound, summary.path.seconds);
  head.line("bound",
            fmt::format("{} ({} of elapsed), set by the {}", format_time(bound), format_share(bound, summary.elapsed),
                        summary.path.seconds > summary.work_bound ? "critical path" : "work"));
  head.line("between ranks", fmt::format("{} in {}", format_bytes(static_cast<double>(summary.bytes)),
                                         counted(std::ssize(trace.messages), "message")));
  head.line("saved", saved);
  head.line("findings", run.findings.empty() ? "none" : std::to_string(run.findings.size()));
  return head.text() + findings_text(run.findings) + codelet_table(trace, summary) + phase_table(trace, summary) +
         submitter_table(summary) + worker_table(trace, summary) + idle_table(trace, summary) +
         bus_table(trace, summary) + traffic_table(summary);
}

}  // namespace startile::detail
