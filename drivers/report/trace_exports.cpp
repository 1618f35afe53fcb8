#include "drivers/report/trace_exports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "embedded/gantt.html.hpp"
#include "embedded/gantt.js.hpp"

namespace startile::detail {
namespace {

using Json = nlohmann::ordered_json;

/// A name need not be valid UTF-8.
std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json summary_object(const Trace& trace, const TraceSummary& summary) {
  Json codelets = Json::object();
  for (const TraceSummary::Codelet& codelet : summary.codelets) {
    codelets[trace.codelets[codelet.index]] = {{"tasks", codelet.tasks},
                                               {"seconds", codelet.seconds},
                                               {"share", share_of(codelet.seconds, summary.work)},
                                               {"critical_path_seconds", codelet.critical_seconds}};
  }
  Json workers = Json::array();
  for (std::size_t k = 0; k < trace.workers.size(); ++k) {
    const double busy = std::min(share_of(summary.workers[k].busy_seconds, summary.elapsed), 1.0);
    workers.push_back({{"rank", trace.workers[k].rank},
                       {"name", trace.workers[k].name},
                       {"tasks", summary.workers[k].tasks},
                       {"busy_seconds", summary.workers[k].busy_seconds},
                       {"busy_share", busy},
                       {"idle_share", 1 - busy}});
  }
  Json transfers = Json::array();
  for (const auto& [ranks, traffic] : summary.traffic) {
    transfers.push_back(
        {{"from", ranks.first}, {"to", ranks.second}, {"messages", traffic.messages}, {"bytes", traffic.bytes}});
  }
  Json buses = Json::array();
  for (std::size_t k = 0; k < trace.buses.size(); ++k) {
    buses.push_back({{"rank", trace.buses[k].rank},
                     {"from", trace.buses[k].from},
                     {"to", trace.buses[k].to},
                     {"copies", trace.buses[k].copies.size()},
                     {"bytes", summary.buses[k].bytes},
                     {"busy_share", share_of(summary.buses[k].busy_seconds, summary.elapsed)}});
  }
  return {{"command", "trace"},
          {"ranks", trace.ranks},
          {"tasks", trace.tasks.size()},
          {"elapsed_seconds", summary.elapsed},
          {"task_seconds", summary.work},
          {"critical_path_seconds", summary.path.seconds},
          {"critical_path_tasks", summary.path.tasks.size()},
          {"critical_path_messages", summary.path.messages},
          {"messages", trace.messages.size()},
          {"bytes", summary.bytes},
          {"codelets", codelets},
          {"workers", workers},
          {"transfers", transfers},
          {"buses", buses}};
}

Index nanoseconds(double seconds) { return std::llround(seconds * 1e9); }

/// Both ends are rounded alike, so that neighbours do not come to overlap.
std::string chrome_times(double start, double end) {
  return fmt::format(R"("ts":{:.3f},"dur":{:.3f})", static_cast<double>(nanoseconds(start)) / 1e3,
                     static_cast<double>(nanoseconds(end) - nanoseconds(start)) / 1e3);
}

/// Viewers take 0 for "none", and share one space of thread numbers among the processes.
int chrome_process(int rank) { return rank + 1; }
int chrome_thread(const Trace& trace, int worker) { return trace.ranks + worker + 1; }

void add_chrome_names(const Trace& trace, std::vector<std::string>& events) {
  for (int rank = 0; rank < trace.ranks; ++rank) {
    events.push_back(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"rank {}"}}}})",
                                 chrome_process(rank), rank));
  }
  for (int k = 0; k < std::ssize(trace.workers); ++k) {
    events.push_back(fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                                 chrome_process(trace.workers[k].rank), chrome_thread(trace, k),
                                 dump(trace.workers[k].name)));
  }
}

std::string chrome_task(const Trace& trace, const Trace::Task& task, bool critical) {
  const std::string& codelet = trace.codelets[task.codelet];
  std::string name = codelet;
  std::string details;
  if (task.tile) {
    name += fmt::format(" ({}, {})", task.tile->i, task.tile->j);
    details += fmt::format(R"("tile":[{},{}],)", task.tile->i, task.tile->j);
  }
  if (task.iteration) {
    name += fmt::format(" #{}", *task.iteration);
    details += fmt::format(R"("iteration":{},)", *task.iteration);
  }
  return fmt::format(
      R"({{"ph":"X","cat":"task","name":{},"pid":{},"tid":{},{},"args":{{"codelet":{},{}"critical":{}}}}})", dump(name),
      chrome_process(trace.workers[task.worker].rank), chrome_thread(trace, task.worker),
      chrome_times(task.start, task.end), dump(codelet), details, critical);
}

/// Transfers overlap, so each is an asynchronous slice. A skewed clock cannot make one end early.
void add_chrome_transfer(std::string_view category, const std::string& name, int rank, const Trace::Copy& transfer,
                         std::vector<std::string>& events) {
  const std::string shared = fmt::format(R"("cat":"{}","name":{},"id":{},"pid":{},"tid":{})", category, dump(name),
                                         events.size(), chrome_process(rank), chrome_process(rank));
  const double start = std::max(transfer.start, 0.0);
  events.push_back(
      fmt::format(R"({{"ph":"b",{},"ts":{:.3f},"args":{{"bytes":{}}}}})", shared, start * 1e6, transfer.bytes));
  events.push_back(fmt::format(R"({{"ph":"e",{},"ts":{:.3f}}})", shared, std::max(transfer.end, start) * 1e6));
}

/// Rows of numbers, in the order that gantt.js expects.
std::string gantt_data(const Trace& trace, const TraceSummary& summary, const std::string& title) {
  Json codelets = Json::array();
  std::vector<std::size_t> place(trace.codelets.size());
  for (const TraceSummary::Codelet& codelet : summary.codelets) {
    place[codelet.index] = codelets.size();
    codelets.push_back({trace.codelets[codelet.index], codelet.tasks, codelet.seconds, codelet.critical_seconds});
  }
  std::vector<std::string> tasks;
  for (const Trace::Task& task : trace.tasks) {
    const TilePlace tile = task.tile.value_or(TilePlace{-1, -1});
    tasks.push_back(fmt::format("[{},{},{},{},{},{},{}]", task.worker, place[task.codelet], nanoseconds(task.start),
                                nanoseconds(task.end - task.start), tile.i, tile.j, task.iteration.value_or(-1)));
  }
  std::vector<std::string> messages;
  for (const Trace::Message& message : trace.messages) {
    messages.push_back(
        fmt::format("[{},{},{},{}]", message.from, message.to, nanoseconds(message.start), nanoseconds(message.end)));
  }
  std::vector<std::string> copies;
  for (std::size_t bus = 0; bus < trace.buses.size(); ++bus) {
    for (const auto& [bytes, start, end] : trace.buses[bus].copies) {
      copies.push_back(fmt::format("[{},{},{},{}]", bus, bytes, nanoseconds(start), nanoseconds(end - start)));
    }
  }
  return fmt::format(
      R"({{"title":{},"summary":{},"codelets":{},"tasks":[{}],"messages":[{}],"copies":[{}],"path":[{}]}})",
      dump(title), dump(summary_object(trace, summary)), dump(codelets), fmt::join(tasks, ","),
      fmt::join(messages, ","), fmt::join(copies, ","), fmt::join(summary.path.tasks, ","));
}

/// Without a '<', no name can end the element or open a comment in it. JSON has one only within strings.
std::string for_script_element(std::string_view json) {
  std::string safe;
  for (const char c : json) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

}  // namespace

std::string summary_json(const Trace& trace, const TraceSummary& summary, const std::vector<std::string>& files) {
  Json object = summary_object(trace, summary);
  object["files"] = files;
  object["status"] = "ok";
  return dump(object) + "\n";
}

std::string chrome_trace(const Trace& trace, const TraceSummary& summary) {
  std::vector<bool> critical(trace.tasks.size());
  for (const int task : summary.path.tasks) critical[task] = true;
  std::vector<std::string> events;
  add_chrome_names(trace, events);
  for (std::size_t k = 0; k < trace.tasks.size(); ++k) {
    events.push_back(chrome_task(trace, trace.tasks[k], critical[k]));
  }
  for (const auto& [from, to, bytes, start, end] : trace.messages) {
    add_chrome_transfer("message", fmt::format("to rank {}", to), from, {bytes, start, end}, events);
  }
  for (const Trace::Bus& bus : trace.buses) {
    const std::string name = fmt::format("{} to {}", bus.from, bus.to);
    for (const Trace::Copy& copy : bus.copies) add_chrome_transfer("copy", name, bus.rank, copy, events);
  }
  return fmt::format("{{\"traceEvents\":[\n{}\n]}}\n", fmt::join(events, ",\n"));
}

std::string gantt_page(const Trace& trace, const TraceSummary& summary, const std::string& title) {
  std::string page(embedded::gantt_html);
  return page.insert(page.rfind("</body>"),
                     fmt::format("<script id=\"data\" type=\"application/json\">{}</script>\n<script>\n{}</script>\n",
                                 for_script_element(gantt_data(trace, summary, title)), embedded::gantt_js));
}

}  // namespace startile::detail
