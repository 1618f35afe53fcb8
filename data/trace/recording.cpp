#include "data/trace/recording.hpp"

#include <climits>
#include <set>

#include "data/io/text_scan.hpp"
#include "data/trace/builder.hpp"
#include "data/trace/fxt_file.hpp"

namespace startile::detail {
namespace {

/// This user's, or else the only one.
std::string stem_among(const std::filesystem::path& folder, const std::vector<TraceFile>& files) {
  std::set<std::string> stems;
  for (const TraceFile& file : files) stems.insert(file.stem);
  if (stems.contains(trace_stem())) return trace_stem();
  if (stems.size() > 1) {
    refuse("{}: there are several traces; set STARPU_FXT_SUFFIX to one of {}", folder.string(),
           format_list({stems.begin(), stems.end()}));
  }
  return *stems.begin();
}

/// StarPU 1.4's codes, with the parameters that are used here. A test holds the result to that of its converter.
enum EventCode : std::uint64_t {
  task_starts = 0x5102,        // job, -, worker
  task_ends = 0x5103,          // job
  task_depends = 0x5113,       // earlier job, later job
  task_submitted = 0x511a,     // job, iteration
  task_done = 0x5125,          // job
  task_name = 0x512b,          // job, -, text
  task_line = 0x512f,          // job, line, file
  copy_starts = 0x5133,        // from, to, bytes, number
  copy_ends = 0x5134,          // -, to, -, number
  text_event = 0x513c,         // text
  task_details = 0x513e,       // -, -, -, -, tag, -, job
  task_is_hidden = 0x5187,     // job
  barrier_ends = 0x5203,       // -, -, -, a better time or 0
  send_posted = 0x5205,        // -, to, tag, bytes, job
  receive_has_ended = 0x521b,  // -, tag
};

class RecordingReader {
 public:
  Trace read(const Recording& recording) && {
    std::string_view file = recording.files.front();
    try {
      for (const TraceSeal& seal : recording.seals) trace_.add_rank(seal);
      for (rank_ = 0; rank_ < trace_.ranks(); ++rank_) {
        file = recording.files[rank_];
        read_rank(recording.files[rank_]);
      }
      add_messages();
    } catch (const LineError& error) {
      refuse("{}: the trace is damaged: {}; record it again", file, error.what());
    }
    const std::string folder = std::filesystem::path(file).parent_path();
    trace_.require_all_tasks(folder);
    trace_.require_all_messages(folder);
    return std::move(trace_).finish();
  }

 private:
  /// What is known of a job that has not ended.
  struct OpenJob {
    std::string name;
    TraceBuilder::Execution execution{.worker = -1};
    std::optional<Index> latest_awaited;
    bool is_hidden = false;
  };
  struct Send {
    Trace::Message message;
    int tag = 0;
    Index job = 0;
  };

  void read_rank(const std::string& file) {
    origin_.reset();
    barriers_.clear();
    jobs_.clear();
    copies_.clear();
    read_fxt_events(file, [&](const FxtEvent& event) {
      origin_ = origin_.value_or(event.nanoseconds);
      add_event(event, seconds_at(event.nanoseconds));
    });
    if (!barriers_.empty()) trace_.add_barriers(rank_, barriers_.front(), barriers_.back());
  }

  [[nodiscard]] double seconds_at(Index nanoseconds) const {
    return (static_cast<double>(nanoseconds) - static_cast<double>(origin_.value_or(0))) / 1e9;
  }

  void add_event(const FxtEvent& event, double time) {
    switch (event.code) {
      case text_event:
        return trace_.add_text(rank_, time, event.text(0));
      case copy_starts:
        copies_[event[3]] = {event[0], {std::clamp<Index>(event[2], 0, UINT_MAX), time, time}};
        return;
      case copy_ends:
        if (const auto begun = copies_.extract(event[3])) {
          const auto& [from, copy] = begun.mapped();
          trace_.add_copy(rank_, from, event[1], {copy.bytes, copy.start, time});
        }
        return;
      case barrier_ends:
        return barriers_.push_back(event[3] > 0 ? seconds_at(event[3]) : time);
      case send_posted:
        if (event[1] < 0 || event[1] >= trace_.ranks()) refuse_line("there is no rank {}", event[1]);
        return sends_.push_back({{rank_, static_cast<int>(event[1]), std::clamp<Index>(event[3], 0, UINT_MAX), time},
                                 static_cast<int>(event[2]),
                                 event[4]});
      case receive_has_ended:
        arrivals_.try_emplace({rank_, static_cast<int>(event[1])}, time);
        return;
      default:
        return add_job_event(event, time);
    }
  }

  void add_job_event(const FxtEvent& event, double time) {
    switch (event.code) {
      case task_depends: {
        trace_.add_dependency({rank_, event[0]}, {rank_, event[1]});
        std::optional<Index>& latest = jobs_[event[1]].latest_awaited;
        latest = std::max(event[0], latest.value_or(0));
        break;
      }
      case task_submitted:
        jobs_[event[0]].execution.submitted = time;
        if (event[1] >= 0) jobs_[event[0]].execution.iteration = event[1];
        break;
      case task_name:
        jobs_[event[0]].name = event.text(2);
        break;
      case task_line:
        if (const auto receive = jobs_[event[0]].latest_awaited; receive && event.text(2) == receipt_name)
          trace_.add_receive({rank_, *receive}, static_cast<int>(event[1]));
        break;
      case task_starts:
        jobs_[event[0]].execution.worker = event[2];
        jobs_[event[0]].execution.start = time;
        break;
      case task_details:
        jobs_[event[6]].execution.tag = event[4];
        break;
      case task_is_hidden:
        jobs_[event[0]].is_hidden = true;
        break;
      case task_ends: {
        OpenJob& job = jobs_[event[0]];
        job.execution.name = job.name;
        job.execution.end = time;
        if (!job.is_hidden) trace_.add_task({rank_, event[0]}, job.execution);
        break;
      }
      case task_done:
        jobs_.erase(event[0]);
        break;
      default:
        break;
    }
  }

  void add_messages() {
    for (auto& [message, tag, job] : sends_) {
      const auto arrival = arrivals_.find({message.to, tag});
      if (arrival == arrivals_.end()) refuse_line("a message from rank {} never arrives", message.from);
      message.end = arrival->second;
      trace_.add_message(message, tag, job >= 0 ? std::optional(TraceBuilder::Job{message.from, job}) : std::nullopt);
    }
  }

  TraceBuilder trace_;
  std::vector<Send> sends_;
  std::map<std::pair<int, int>, double> arrivals_;  // by rank and tag

  // Of the rank that is being read.
  int rank_ = 0;
  std::optional<Index> origin_;
  std::vector<double> barriers_;
  std::unordered_map<Index, OpenJob> jobs_;
  std::unordered_map<Index, std::pair<Index, Trace::Copy>> copies_;  // by number, with the source
};

}  // namespace

std::optional<Recording> find_recording(const std::filesystem::path& folder) {
  const std::vector<TraceFile> files = trace_files_in(folder);
  if (files.empty()) return std::nullopt;
  const std::string stem = stem_among(folder, files);
  Recording recording;
  for (Index rank = 0; rank == 0 || rank < recording.seals.front().ranks; ++rank) {
    const std::filesystem::path file = trace_file(folder, stem, rank);
    if (std::error_code error; !std::filesystem::exists(file, error)) {
      refuse("{}: rank {}'s file is missing; copy the files of all ranks into one folder", file.string(), rank);
    }
    const TraceSeal seal = recording.seals.emplace_back(read_seal(file));
    if (seal.run != recording.seals.front().run || seal.rank != rank) {
      refuse("{}: the file is of another run or rank than its name says; record the trace again", file.string());
    }
    recording.files.push_back(file);
    recording.bytes += std::filesystem::file_size(file);
  }
  return recording;
}

Trace read_recording(const Recording& recording) { return RecordingReader().read(recording); }

}  // namespace startile::detail
