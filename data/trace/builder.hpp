// Puts a Trace together, for the reader of recordings and for that of converted ones.
#pragma once

#include <map>
#include <unordered_map>

#include "data/trace/notes.hpp"
#include "data/trace/trace.hpp"

namespace startile::detail {

/// Times are in seconds, by each rank's own clock. Calls throw LineError for what cannot be right.
class TraceBuilder {
 public:
  /// Leaves room for a rank beside a job's number.
  static constexpr Index largest_count = (Index{1} << 44U) - 1;

  /// StarPU's name for a task or a join.
  struct Job {
    int rank = 0;
    Index number = 0;
  };
  struct Execution {
    std::string_view name{};
    /// Among those of its rank.
    Index worker = 0;
    double submitted = 0;
    double start = 0;
    double end = 0;
    std::uint64_t tag = 0;
    std::optional<Index> iteration{};
  };

  /// In order, before all else.
  void add_rank(const TraceSeal& seal);
  [[nodiscard]] int ranks() const { return trace_.ranks; }
  [[nodiscard]] Index workers_of(int rank) const { return first_worker_[rank + 1] - first_worker_[rank]; }
  [[nodiscard]] Index memories_of(int rank) const { return std::ssize(memories_[rank]); }

  void add_dependency(Job before, Job after);
  void add_task(Job job, const Execution& execution);
  /// The job that ends the receive of the message with this tag.
  void add_receive(Job job, int tag);
  /// After its receive.
  void add_message(const Trace::Message& message, int tag, std::optional<Job> send);
  /// Between two of a rank's memories.
  void add_copy(int rank, Index from, Index to, const Trace::Copy& copy);
  /// Any text event. Those that are no notes are passed over.
  void add_text(int rank, double time, std::string_view text) { notes_.add(rank, time, text); }
  /// Two moments by this rank's clock, which were the same on all ranks.
  void add_barriers(int rank, double first, double last) { barriers_[rank] = {first, last}; }

  /// These throw InputError about `file` if there are fewer than the ranks' seals say.
  void require_all_tasks(const std::string& file) const;
  void require_all_messages(const std::string& file) const;

  Trace finish() &&;

 private:
  int node_of(Job job);
  int codelet_named(std::string_view name);
  /// Replaces each time by change(rank, time).
  template <class Change>
  void change_times(Change change);
  void order_tasks();

  Trace trace_;
  NoteReader notes_;
  std::vector<int> first_worker_{0};  // of each rank, and then the number of all
  std::vector<std::vector<std::string>> memories_;
  std::vector<std::pair<double, double>> barriers_;
  std::unordered_map<Index, int> nodes_;
  std::map<std::string, int, std::less<>> codelets_;
  std::map<std::pair<int, int>, int> receives_;                               // by rank and tag
  std::map<std::tuple<int, Index, Index>, std::vector<Trace::Copy>> copies_;  // by rank, source and target
  Index declared_tasks_ = 0;
  Index declared_messages_ = 0;
  Index tasks_with_tiles_ = 0;
};

}  // namespace startile::detail
