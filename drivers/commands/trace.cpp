#include <algorithm>
#include <filesystem>

#include "data/trace/converter.hpp"
#include "data/trace/whole_file.hpp"
#include "drivers/cli/options.hpp"
#include "drivers/report/report.hpp"
#include "drivers/report/trace_exports.hpp"

namespace startile::detail {
namespace {

using TextTable = std::vector<std::vector<std::string>>;

/// After a blank line; the first column to the left, and the others to the right.
std::string aligned(const TextTable& rows) {
  if (rows.size() == 1) return "";
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  std::string text = "\n";
  for (const auto& row : rows) {
    text += row[0] + std::string(widths[0] - row[0].size(), ' ');
    for (std::size_t k = 1; k < row.size(); ++k) text += fmt::format("  {:>{}}", row[k], widths[k]);
    text += '\n';
  }
  return text;
}

std::string format_time(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.1f} us", seconds * 1e6);
}

std::string format_share(double part, double whole) { return fmt::format("{:.1f}%", 100 * share_of(part, whole)); }

std::string codelet_table(const Trace& trace, const TraceSummary& summary) {
  TextTable rows{{"codelet", "tasks", "time", "share", "mean", "on critical path"}};
  for (const TraceSummary::Codelet& codelet : summary.codelets) {
    rows.push_back({trace.codelets[codelet.index], std::to_string(codelet.tasks), format_time(codelet.seconds),
                    format_share(codelet.seconds, summary.work),
                    format_time(codelet.seconds / static_cast<double>(codelet.tasks)),
                    codelet.critical_seconds > 0 ? format_time(codelet.critical_seconds) : "-"});
  }
  return aligned(rows);
}

std::string worker_table(const Trace& trace, const TraceSummary& summary) {
  TextTable rows{{"worker", "tasks", "busy", "idle"}};
  for (std::size_t k = 0; k < trace.workers.size(); ++k) {
    const double busy = summary.workers[k].busy_seconds;
    rows.push_back({fmt::format("rank {} {}", trace.workers[k].rank, trace.workers[k].name),
                    std::to_string(summary.workers[k].tasks), format_share(busy, summary.elapsed),
                    format_share(std::max(summary.elapsed - busy, 0.0), summary.elapsed)});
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

std::string summary_text(const Trace& trace, const TraceSummary& summary, const std::string& saved) {
  Report head;
  head.line("trace", fmt::format("{} on {}, {}", counted(std::ssize(trace.tasks), "task"), counted(trace.ranks, "rank"),
                                 counted(std::ssize(trace.workers), "worker")));
  head.line("elapsed", format_time(summary.elapsed));
  head.line("critical path",
            fmt::format("{} ({} of elapsed), through {} and {}", format_time(summary.path.seconds),
                        format_share(summary.path.seconds, summary.elapsed),
                        counted(std::ssize(summary.path.tasks), "task"), counted(summary.path.messages, "message")));
  head.line("between ranks", fmt::format("{} in {}", format_bytes(static_cast<double>(summary.bytes)),
                                         counted(std::ssize(trace.messages), "message")));
  head.line("saved", saved);
  return head.text() + codelet_table(trace, summary) + worker_table(trace, summary) + bus_table(trace, summary) +
         traffic_table(summary);
}

void show_trace(const Options& options) {
  const std::string& folder = options.operands()[0];
  const std::filesystem::path output = options.text("output").value_or(folder);
  const bool json = options.flag("json");
  auto [trace, files] = load_trace(folder, output);
  const TraceSummary summary = summarise(trace);
  write_whole_file(output / "trace.json", chrome_trace(trace, summary));
  write_whole_file(output / "trace.html", gantt_page(trace, summary, folder));
  files.insert(files.begin(), {"trace.html", "trace.json"});
  const std::string saved = fmt::format("in {}: {}", output.string(), format_list(files));
  for (std::string& file : files) file = output / file;
  print(json ? summary_json(trace, summary, files) : summary_text(trace, summary, saved));
}

int run_trace(const Options& options) {
  const Communicator world;
  world.together([&] {
    if (world.rank() == 0) show_trace(options);
  });
  return exit_success;
}

}  // namespace

Command trace_command() {
  return {
      "trace",
      {"DIR"},
      "Summarises and draws a trace that --trace DIR recorded.\n"
      "It writes trace.html for a browser, trace.json for Perfetto, and paje.trace and dag.dot for ViTE and StarVZ.",
      "startile gemm random:4096 random:4096 --trace run1 && startile trace run1",
      {{"output,o", "DIR", "write the results there, instead of beside the trace"},
       {"json", "", "print the summary as one JSON object"},
       {"config", "FILE", "read options from an INI file"},
       {"quiet", "", "accepted as by the other commands; there is no progress line"}},
      run_trace};
}

}  // namespace startile::detail
