// The data of trace.html, in the form that drivers/viewer/data.js describes.
#include "data/trace/whole_file.hpp"
#include "drivers/report/trace/json.hpp"
#include "embedded/chart.js.hpp"
#include "embedded/controls.js.hpp"
#include "embedded/data.js.hpp"
#include "embedded/page.html.hpp"
#include "embedded/tables.js.hpp"

namespace startile::detail {
namespace {

/// The boxes of one lane, as one list of whole numbers. Each start counts from the one before, which keeps it short.
class Boxes {
 public:
  void add(double start, double end, std::initializer_list<Index> details) {
    fmt::format_to(std::back_inserter(text_), "{}{},{},{}", text_.empty() ? "" : ",", nanoseconds(start) - last_start_,
                   nanoseconds(end) - nanoseconds(start), fmt::join(details, ","));
    last_start_ = nanoseconds(start);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  Index last_start_ = 0;
};

void print_lanes(WholeFile& page, std::string_view name, const std::vector<Boxes>& lanes) {
  page.print(R"(,"{}":[)", name);
  for (const Boxes& lane : lanes) page.print("{}[{}]", &lane == lanes.data() ? "" : ",", lane.text());
  page.print("]");
}

void print_tasks(WholeFile& page, const Trace& trace, const TraceSummary& summary) {
  std::vector<Index> place(trace.codelets.size());
  for (Index k = 0; k < std::ssize(summary.codelets); ++k) place[summary.codelets[k].index] = k;
  std::vector<bool> critical(trace.tasks.size());
  for (const int task : summary.path.tasks) critical[task] = true;
  std::vector<Boxes> lanes(trace.workers.size());
  for (std::size_t k = 0; k < trace.tasks.size(); ++k) {
    const Trace::Task& task = trace.tasks[k];
    const TilePlace tile = task.tile.value_or(TilePlace{-1, -1});
    lanes[task.worker].add(
        task.start, task.end,
        {place[task.codelet], task.phase, critical[k] ? 1 : 0, tile.i, tile.j, task.iteration.value_or(-1)});
  }
  print_lanes(page, "tasks", lanes);
}

void print_threads(WholeFile& page, const Trace& trace, const TraceSummary& summary) {
  std::vector<Boxes> submitters(trace.ranks);
  std::vector<Boxes> phases(trace.ranks);
  for (int rank = 0; rank < trace.ranks; ++rank) {
    for (const auto& [start, end, phase, activity] : trace.submitters[rank])
      submitters[rank].add(start, end, {static_cast<Index>(activity), phase});
    for (const auto& [start, end, phase] : summary.stretches[rank]) phases[rank].add(start, end, {phase});
  }
  print_lanes(page, "submitters", submitters);
  print_lanes(page, "stretches", phases);
}

void print_transfers(WholeFile& page, const Trace& trace) {
  std::vector<Boxes> buses(trace.buses.size());
  for (std::size_t k = 0; k < buses.size(); ++k) {
    for (const auto& [bytes, start, end] : trace.buses[k].copies) buses[k].add(start, end, {bytes});
  }
  print_lanes(page, "copies", buses);
  std::vector<Boxes> messages(1);
  for (const auto& [from, to, bytes, start, end] : trace.messages) messages[0].add(start, end, {from, to});
  print_lanes(page, "messages", messages);
}

/// Without a '<', no name can end the element or open a comment in it. JSON has one only within strings.
std::string for_script_element(const Json& value) {
  std::string safe;
  for (const char c : dump(value)) safe += c == '<' ? "\\u003c" : std::string(1, c);
  return safe;
}

}  // namespace

void write_page(const Analysis& run, const std::string& path) {
  // An object's keys lose their order in JavaScript, where they look like numbers.
  std::vector<std::string> codelets;
  for (const TraceSummary::Codelet& codelet : run.summary.codelets)
    codelets.push_back(run.trace.codelets[codelet.index]);
  std::vector<std::string> phases;
  for (const Trace::Phase& phase : run.trace.phases) phases.push_back(phase.name);

  const std::size_t end_of_body = embedded::page_html.rfind("</body>");
  WholeFile page(path);
  page.print(R"({}<script id="data" type="application/json">{{"summary":{},"codelets":{},"phases":{})",
             embedded::page_html.substr(0, end_of_body), for_script_element(summary_object(run)),
             for_script_element(codelets), for_script_element(phases));
  print_tasks(page, run.trace, run.summary);
  print_threads(page, run.trace, run.summary);
  print_transfers(page, run.trace);
  page.print("}}</script>\n<script>\n{}{}{}{}</script>\n{}", embedded::data_js, embedded::chart_js,
             embedded::controls_js, embedded::tables_js, embedded::page_html.substr(end_of_body));
  page.commit();
}

}  // namespace startile::detail
