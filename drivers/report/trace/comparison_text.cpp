#include <functional>

#include "config/message.hpp"
#include "drivers/report/report.hpp"
#include "drivers/report/trace/analysis.hpp"
#include "drivers/report/trace/text_table.hpp"

namespace startile::detail {
namespace {

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string ratio_of(const std::array<double, 2>& seconds) {
  return std::min(seconds[0], seconds[1]) > 0 ? fmt::format("{:.2f}", seconds[1] / seconds[0]) : "-";
}

std::string totals_table(const std::array<Analysis, 2>& runs) {
  TextTable rows{{"", "run 1", "run 2", "2 / 1"}};
  const auto add_text = [&](const std::string& name, const std::function<std::string(const Trace&)>& of) {
    rows.push_back({name, or_dash(of(runs[0].trace)), or_dash(of(runs[1].trace))});
  };
  const auto add_time = [&](const std::string& name, const std::function<double(const TraceSummary&)>& of) {
    const std::array seconds{of(runs[0].summary), of(runs[1].summary)};
    rows.push_back({name, format_time(seconds[0]), format_time(seconds[1]), ratio_of(seconds)});
  };
  add_text("scheduler", [](const Trace& trace) { return trace.run.scheduler; });
  add_text("tile", [](const Trace& trace) { return trace.run.tile > 0 ? std::to_string(trace.run.tile) : ""; });
  add_text("grid", [](const Trace& trace) { return grid_of(trace.run); });
  add_text("ranks", [](const Trace& trace) { return std::to_string(trace.ranks); });
  add_text("workers", [](const Trace& trace) { return std::to_string(trace.workers.size()); });
  add_text("tasks", [](const Trace& trace) { return std::to_string(trace.tasks.size()); });
  add_text("messages", [](const Trace& trace) { return std::to_string(trace.messages.size()); });
  add_time("whole run", &TraceSummary::length);
  add_time("elapsed", &TraceSummary::elapsed);
  add_time("critical path", [](const TraceSummary& summary) { return summary.path.seconds; });
  add_time("work", &TraceSummary::work);
  for (std::size_t cause = 0; cause < idle_cause_names.size(); ++cause) {
    add_time(fmt::format("idle for {}", idle_cause_names[cause]), [&](const TraceSummary& summary) {
      double seconds = 0;
      for (const TraceSummary::Worker& worker : summary.workers) seconds += worker.idle.all[cause];
      return std::max(seconds, 0.0) / static_cast<double>(summary.workers.size());
    });
  }
  return aligned(rows);
}

/// The name, both times and their ratio.
std::vector<std::string> times_of(const Counterparts& pair) {
  const auto time = [&](int run) { return pair.places.at(run) < 0 ? "-" : format_time(pair.seconds.at(run)); };
  return {pair.name, time(0), time(1), ratio_of(pair.seconds)};
}

std::string codelet_pairs(const std::array<Analysis, 2>& runs) {
  TextTable rows{{"codelet", "run 1", "run 2", "2 / 1", "implementation 1", "rate 1", "implementation 2", "rate 2"}};
  for (const Counterparts& pair : pair_codelets(runs)) {
    std::vector<std::string>& row = rows.emplace_back(times_of(pair));
    for (const int run : {0, 1}) {
      const int place = pair.places.at(run);
      const TraceSummary::Codelet codelet = place < 0 ? TraceSummary::Codelet() : runs.at(run).summary.codelets[place];
      row.push_back(or_dash(implementations_of(runs.at(run).trace, codelet)));
      row.push_back(format_rate(codelet.flops, codelet.bytes, codelet.seconds));
    }
  }
  return aligned(rows);
}

std::string phase_pairs(const std::array<Analysis, 2>& runs) {
  TextTable rows{{"phase", "run 1", "run 2", "2 / 1"}};
  for (const Counterparts& pair : pair_phases(runs)) rows.push_back(times_of(pair));
  std::rotate(rows.begin() + 1, rows.begin() + 2, rows.end());  // the time outside any phase comes last
  return aligned(rows);
}

}  // namespace

std::string comparison_text(const std::array<Analysis, 2>& runs) {
  Report head;
  for (const int number : {1, 2}) {
    const Analysis& run = runs.at(number - 1);
    head.line(fmt::format("run {}", number),
              run.folder + (run.trace.run.command.empty() ? "" : ": ") + run.trace.run.command);
    for (const Finding& finding : run.findings)
      head.line("  finding", fmt::format("{}; {}", finding.title, finding.advice));
  }
  return head.text() + totals_table(runs) + codelet_pairs(runs) + phase_pairs(runs);
}

}  // namespace startile::detail
