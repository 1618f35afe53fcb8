#include "data/trace/whole_file.hpp"
#include "drivers/report/trace/json.hpp"

namespace startile::detail {
namespace {

class ChromeWriter {
 public:
  ChromeWriter(const Trace& trace, const std::string& path) : trace_(trace), file_(path) {
    for (const std::string& name : trace.codelets) codelets_.push_back(dump(name));
    for (const Trace::Phase& phase : trace.phases) phases_.push_back(dump(phase.name));
  }

  void write(const TraceSummary& summary) {
    file_.print("{{\"traceEvents\":[");
    add_names();
    std::vector<bool> critical(trace_.tasks.size());
    for (const int task : summary.path.tasks) critical[task] = true;
    for (std::size_t k = 0; k < trace_.tasks.size(); ++k) add_task(trace_.tasks[k], critical[k]);
    for (const auto& [from, to, bytes, start, end] : trace_.messages)
      add_transfer("message", dump(fmt::format("to rank {}", to)), from, {bytes, start, end});
    for (const Trace::Bus& bus : trace_.buses) {
      const std::string name = dump(fmt::format("{} to {}", bus.from, bus.to));
      for (const Trace::Copy& copy : bus.copies) add_transfer("copy", name, bus.rank, copy);
    }
    for (int rank = 0; rank < trace_.ranks; ++rank) {
      for (const Trace::Span& span : trace_.submitters[rank]) add_span(rank, span);
    }
    file_.print("\n]}}\n");
    file_.commit();
  }

 private:
  /// Viewers take 0 for "none", and share one space of thread numbers among the processes. A rank's submitting thread
  /// has the number of its process.
  static int process(int rank) { return rank + 1; }
  [[nodiscard]] int thread(int worker) const { return trace_.ranks + worker + 1; }
  /// Both ends of a slice are rounded alike, so that neighbours do not come to overlap.
  static double microseconds(double start, double end) {
    return static_cast<double>(nanoseconds(end) - nanoseconds(start)) / 1e3;
  }

  void begin_event() { file_.print("{}\n", events_++ > 0 ? "," : ""); }

  void add_names() {
    const auto add = [&](std::string_view kind, int rank, int number, const std::string& name) {
      begin_event();
      file_.print(R"({{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}}}})", kind, process(rank),
                  number, dump(name));
    };
    for (int rank = 0; rank < trace_.ranks; ++rank) {
      add("process", rank, process(rank), fmt::format("rank {}", rank));
      add("thread", rank, process(rank), "submitter");
    }
    for (int k = 0; k < std::ssize(trace_.workers); ++k)
      add("thread", trace_.workers[k].rank, thread(k), trace_.workers[k].name);
  }

  void add_task(const Trace::Task& task, bool critical) {
    const std::string_view codelet = codelets_[task.codelet];
    begin_event();
    file_.print(R"({{"ph":"X","cat":"task","name":{})", codelet.substr(0, codelet.size() - 1));
    if (task.tile) file_.print(" ({}, {})", task.tile->i, task.tile->j);
    if (task.iteration) file_.print(" #{}", *task.iteration);
    file_.print(R"(","pid":{},"tid":{},"ts":{},"dur":{},"args":{{"codelet":{},)", process(trace_.rank_of(task)),
                thread(task.worker), microseconds(0, task.start), microseconds(task.start, task.end), codelet);
    if (task.tile) file_.print(R"("tile":[{},{}],)", task.tile->i, task.tile->j);
    if (task.iteration) file_.print(R"("iteration":{},)", *task.iteration);
    if (task.phase != 0) file_.print(R"("phase":{},)", phases_[task.phase]);
    file_.print(R"("critical":{}}}}})", critical);
  }

  /// Transfers overlap, so each is an asynchronous slice. A skewed clock cannot make one end early.
  void add_transfer(std::string_view category, const std::string& name, int rank, const Trace::Copy& transfer) {
    const std::string shared =
        fmt::format(R"("cat":"{0}","name":{1},"id":{2},"pid":{3},"tid":{3})", category, name, events_, process(rank));
    const double start = std::max(transfer.start, 0.0);
    begin_event();
    file_.print(R"({{"ph":"b",{},"ts":{},"args":{{"bytes":{}}}}})", shared, microseconds(0, start), transfer.bytes);
    begin_event();
    file_.print(R"({{"ph":"e",{},"ts":{}}})", shared, microseconds(0, std::max(transfer.end, start)));
  }

  /// As a beginning and an end, so that the complete events remain the tasks alone.
  void add_span(int rank, const Trace::Span& span) {
    begin_event();
    file_.print(R"({{"ph":"B","cat":"submitter","name":"{0}","pid":{1},"tid":{1},"ts":{2},"args":{{"phase":{3}}}}})",
                name_of(span.activity), process(rank), microseconds(0, span.start), phases_[span.phase]);
    begin_event();
    file_.print(R"({{"ph":"E","pid":{0},"tid":{0},"ts":{1}}})", process(rank), microseconds(0, span.end));
  }

  const Trace& trace_;
  WholeFile file_;
  std::vector<std::string> codelets_;  // these two as JSON
  std::vector<std::string> phases_;
  Index events_ = 0;
};

}  // namespace

void write_chrome_trace(const Analysis& run, const std::string& path) {
  ChromeWriter(run.trace, path).write(run.summary);
}

}  // namespace startile::detail
