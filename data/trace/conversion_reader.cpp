#include "data/trace/conversion_reader.hpp"

#include <climits>

#include "data/io/text_scan.hpp"
#include "data/trace/builder.hpp"
#include "data/trace/paje.hpp"
#include "data/trace/records.hpp"

namespace startile::detail {
namespace {

class ConversionReader {
 public:
  Trace read(const std::filesystem::path& folder) && {
    read_records(folder / "ranks.rec", [&](const Record& record) { add_rank(record); });
    if (trace_.ranks() == 0 || trace_.ranks() != declared_ranks_) {
      refuse("{}: the file is cut short, after {}", (folder / "ranks.rec").string(), counted(trace_.ranks(), "rank"));
    }
    read_records(folder / "tasks.rec", [&](const Record& record) { add_job(record); });
    trace_.require_all_tasks(folder / "tasks.rec");
    read_records(folder / "comms.rec", [&](const Record& record) { add_message(record); });
    trace_.require_all_messages(folder / "comms.rec");
    if (std::error_code error; has_copies_ || std::filesystem::exists(folder / "paje.trace", error))
      read_paje(folder / "paje.trace", trace_);
    return std::move(trace_).finish();
  }

 private:
  using Job = TraceBuilder::Job;
  static constexpr Index largest_count = TraceBuilder::largest_count;

  void add_rank(const Record& record) {
    constexpr Index most_ranks = Index{1} << 16U;
    const int rank = trace_.ranks();
    declared_ranks_ = record.integer("Ranks", rank + 1, most_ranks);
    trace_.add_rank({.rank = record.integer("Rank", rank, rank),
                     .cuda_workers = record.integer("CudaWorkers", 0, INT_MAX),
                     .cpu_workers = record.integer("CpuWorkers", 1, INT_MAX),
                     .tasks = record.integer("Tasks", 0, largest_count),
                     .messages = record.integer("Messages", 0, largest_count),
                     .memories = std::string(record.has("Memories") ? record.text("Memories") : "")});
    has_copies_ = has_copies_ || trace_.memories_of(rank) > 1;
  }

  /// "RANK_NUMBER", or the number alone in a run on one rank.
  [[nodiscard]] Job job_in(std::string_view field, std::string_view word) const {
    const std::size_t cut = word.find('_');
    if (cut == nowhere) return {0, integer_in(field, word, 0, largest_count)};
    return {static_cast<int>(integer_in(field, word.substr(0, cut), 0, trace_.ranks() - 1)),
            integer_in(field, word.substr(cut + 1), 0, largest_count)};
  }

  void add_job(const Record& record) {
    const Job job = job_in("JobId", record.text("JobId"));
    std::optional<Job> latest;
    for (const std::string_view word : record.words("DependsOn")) {
      const Job before = job_in("DependsOn", word);
      trace_.add_dependency(before, job);
      if (!latest || before.number > latest->number) latest = before;
    }
    if (record.has("WorkerId")) {
      const auto levels = record.words("Iteration");
      trace_.add_task(job, {record.text("Name"), record.integer("WorkerId", 0, trace_.workers_of(job.rank) - 1),
                            record.seconds(record.has("SubmitTime") ? "SubmitTime" : "StartTime"),
                            record.seconds("StartTime"), record.seconds("EndTime"), record.hexadecimal("Tag"),
                            levels.empty() ? std::nullopt
                                           : std::optional(integer_in("Iteration", levels.front(), 0, largest_count))});
    } else if (latest && record.has("Name") && record.text("Name") == receipt_name) {
      trace_.add_receive(*latest, static_cast<int>(record.integer("Line", INT_MIN, INT_MAX)));
    }
  }

  void add_message(const Record& record) {
    const Trace::Message message{static_cast<int>(record.integer("Src", 0, trace_.ranks() - 1)),
                                 static_cast<int>(record.integer("Dst", 0, trace_.ranks() - 1)),
                                 record.integer("Size", 0, Index{UINT_MAX}), record.seconds("SendTime"),
                                 record.seconds("RecvTime")};
    trace_.add_message(
        message, static_cast<int>(record.integer("Tag", INT_MIN, INT_MAX)),
        record.has("SendJobId") ? std::optional(job_in("SendJobId", record.text("SendJobId"))) : std::nullopt);
  }

  TraceBuilder trace_;
  Index declared_ranks_ = 0;
  bool has_copies_ = false;
};

}  // namespace

Trace read_conversion(const std::filesystem::path& folder) { return ConversionReader().read(folder); }

}  // namespace startile::detail
