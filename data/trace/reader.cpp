#include "data/trace/reader.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <unordered_map>

#include "data/io/text_scan.hpp"
#include "data/trace/copies.hpp"
#include "data/trace/records.hpp"

namespace startile::detail {
namespace {

constexpr Index largest_count = (Index{1} << 44U) - 1;  // leaves room for a rank beside a job's number

/// With '?' for each control character, which could steer a terminal.
std::string printable_name(std::string_view name) {
  std::string printable(name);
  std::replace_if(
      printable.begin(), printable.end(), [](unsigned char c) { return c < 0x20 || c == 0x7f; }, '?');
  return printable;
}

class TraceReader {
 public:
  Trace read(const std::filesystem::path& folder) && {
    read_records(folder / "ranks.rec", [&](const Record& record) { add_rank(record); });
    if (trace_.ranks == 0 || trace_.ranks != declared_ranks_) {
      refuse("{}: the file is cut short, after {}", (folder / "ranks.rec").string(), counted(trace_.ranks, "rank"));
    }
    read_records(folder / "tasks.rec", [&](const Record& record) { add_job(record); });
    require_all(folder / "tasks.rec", "task", tasks_with_tiles_, declared_tasks_);
    read_records(folder / "comms.rec", [&](const Record& record) { add_message(record); });
    require_all(folder / "comms.rec", "message", std::ssize(trace_.messages), declared_messages_);
    if (std::ranges::any_of(memories_, [](const auto& names) { return names.size() > 1; })) {
      read_copies(folder / "paje.trace", memories_, trace_);
    }
    start_at_first_task();
    return std::move(trace_);
  }

 private:
  struct Job {
    int rank = 0;
    Index number = 0;
  };

  static void require_all(const std::filesystem::path& file, std::string_view noun, Index found, Index declared) {
    if (found >= declared) return;
    refuse("{}: the trace is damaged or cut short: it has {} of the run's {}", file.string(), found,
           counted(declared, noun));
  }

  /// A GPU has a number as its worker does, and any other memory only if there are several of its kind.
  static std::vector<std::string> memory_names(const std::vector<std::string_view>& kinds) {
    std::vector<std::string> names;
    std::map<std::string_view, int> seen;
    for (const std::string_view kind : kinds) {
      const bool numbered = kind == "CUDA" || std::count(kinds.begin(), kinds.end(), kind) > 1;
      names.push_back(printable_name(kind) + (numbered ? fmt::format(" {}", seen[kind]++) : ""));
    }
    return names;
  }

  void add_rank(const Record& record) {
    constexpr Index most_ranks = Index{1} << 16U;
    constexpr Index most_workers = 4096;
    declared_ranks_ = record.integer("Ranks", trace_.ranks + 1, most_ranks);
    const auto rank = static_cast<int>(record.integer("Rank", trace_.ranks, trace_.ranks));
    const Index gpus = record.integer("CudaWorkers", 0, most_workers);
    const Index cpus = record.integer("CpuWorkers", 1, most_workers);
    for (Index k = 0; k < gpus; ++k) trace_.workers.push_back({rank, fmt::format("CUDA {}", k)});
    for (Index k = 0; k < cpus; ++k) trace_.workers.push_back({rank, fmt::format("CPU {}", k)});
    first_worker_.push_back(static_cast<int>(trace_.workers.size()));
    memories_.push_back(memory_names(record.words("Memories")));
    declared_tasks_ += record.integer("Tasks", 0, largest_count);
    declared_messages_ += record.integer("Messages", 0, largest_count);
    ++trace_.ranks;
  }

  /// "RANK_NUMBER", or the number alone in a run on one rank.
  [[nodiscard]] Job job_in(std::string_view field, std::string_view word) const {
    const std::size_t cut = word.find('_');
    if (cut == nowhere) return {0, integer_in(field, word, 0, largest_count)};
    return {static_cast<int>(integer_in(field, word.substr(0, cut), 0, trace_.ranks - 1)),
            integer_in(field, word.substr(cut + 1), 0, largest_count)};
  }

  /// A job may be named before its own record.
  int node_of(Job job) {
    const Index key = job.rank * (largest_count + 1) + job.number;
    const auto [place, is_new] = nodes_.try_emplace(key, static_cast<int>(trace_.graph.size()));
    if (is_new) trace_.graph.emplace_back();
    return place->second;
  }

  void link(int before, int after) { trace_.graph[before].successors.push_back(after); }

  void add_job(const Record& record) {
    const Job job = job_in("JobId", record.text("JobId"));
    const int node = node_of(job);
    std::optional<Job> latest;
    for (const std::string_view word : record.words("DependsOn")) {
      const Job before = job_in("DependsOn", word);
      if (const int other = node_of(before); other != node) link(other, node);
      if (!latest || before.number > latest->number) latest = before;
    }
    if (record.has("WorkerId")) {
      if (trace_.graph[node].task) refuse_line("job {} has run before", record.text("JobId"));
      trace_.graph[node].task = static_cast<int>(trace_.tasks.size());
      trace_.tasks.push_back(task_in(record, job.rank));
    } else if (latest && record.has("Name") && record.text("Name") == receipt_name) {
      receives_[{job.rank, record.integer("Line", INT_MIN, INT_MAX)}] = node_of(*latest);
    }
  }

  Trace::Task task_in(const Record& record, int rank) {
    const int workers = first_worker_[rank + 1] - first_worker_[rank];
    Trace::Task task;
    task.codelet = codelet_named(printable_name(record.text("Name")));
    task.worker = first_worker_[rank] + static_cast<int>(record.integer("WorkerId", 0, workers - 1));
    task.start = record.seconds("StartTime");
    task.end = record.seconds("EndTime");
    if (task.end < task.start) refuse_line("the task ends before it starts");
    task.tile = tile_of_tag(record.hexadecimal("Tag"));
    if (task.tile) ++tasks_with_tiles_;
    if (const auto levels = record.words("Iteration"); !levels.empty()) {
      task.iteration = integer_in("Iteration", levels.front(), 0, largest_count);
    }
    return task;
  }

  int codelet_named(const std::string& name) {
    const auto [place, is_new] = codelets_.try_emplace(name, static_cast<int>(trace_.codelets.size()));
    if (is_new) trace_.codelets.push_back(name);
    return place->second;
  }

  void add_message(const Record& record) {
    const Trace::Message message{static_cast<int>(record.integer("Src", 0, trace_.ranks - 1)),
                                 static_cast<int>(record.integer("Dst", 0, trace_.ranks - 1)),
                                 record.integer("Size", 0, Index{UINT_MAX}), record.seconds("SendTime"),
                                 record.seconds("RecvTime")};
    const auto node = static_cast<int>(trace_.graph.size());
    trace_.graph.emplace_back().message = static_cast<int>(trace_.messages.size());
    trace_.messages.push_back(message);
    if (record.has("SendJobId")) link(node_of(job_in("SendJobId", record.text("SendJobId"))), node);
    const auto receive = receives_.find({message.to, record.integer("Tag", INT_MIN, INT_MAX)});
    if (receive == receives_.end()) refuse_line("tasks.rec has no receive for this message; is it cut short?");
    link(node, receive->second);
  }

  void start_at_first_task() {
    if (trace_.tasks.empty()) return;
    const double origin = std::ranges::min(trace_.tasks, {}, &Trace::Task::start).start;
    const auto shift = [&](auto& event) {
      event.start -= origin;
      event.end -= origin;
    };
    std::ranges::for_each(trace_.tasks, shift);
    std::ranges::for_each(trace_.messages, shift);
    for (Trace::Bus& bus : trace_.buses) std::ranges::for_each(bus.copies, shift);
  }

  Trace trace_;
  std::vector<int> first_worker_{0};  // of each rank, and then the number of all
  std::vector<std::vector<std::string>> memories_;
  std::unordered_map<Index, int> nodes_;
  std::unordered_map<std::string, int> codelets_;
  std::map<std::pair<int, Index>, int> receives_;  // by rank and tag
  Index declared_ranks_ = 0;
  Index declared_tasks_ = 0;
  Index declared_messages_ = 0;
  Index tasks_with_tiles_ = 0;
};

}  // namespace

Trace read_trace(const std::filesystem::path& folder) { return TraceReader().read(folder); }

}  // namespace startile::detail
