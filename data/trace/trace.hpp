#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/timeline/timeline.hpp"
#include "config/trace/trace_file.hpp"

namespace startile::detail {

/// What ran where and when. Times are in seconds from the start of the run.
struct Trace {
  struct Worker {
    int rank = 0;
    /// "CPU 0" or "CUDA 0".
    std::string name;
    bool is_gpu = false;
  };
  struct Task {
    int codelet = 0;
    int worker = 0;
    /// The one in which it was submitted.
    int phase = 0;
    double submitted = 0;
    double start = 0;
    double end = 0;
    std::optional<TilePlace> tile;
    std::optional<Index> iteration;
  };
  /// From the posting of the send to the arrival, each by its own rank's clock.
  struct Message {
    int from = 0;
    int to = 0;
    Index bytes = 0;
    double start = 0;
    double end = 0;
  };
  struct Copy {
    Index bytes = 0;
    double start = 0;
    double end = 0;
  };
  /// One direction between two memories of a rank, such as "RAM" and "CUDA 0". Its copies may overlap.
  struct Bus {
    int rank = 0;
    std::string from;
    std::string to;
    std::vector<Copy> copies;
  };
  /// A node of the dependency graph: a task, a message, or one of StarPU's joins, which take no time.
  struct Node {
    std::optional<int> task;
    std::optional<int> message;
    std::vector<int> successors;
  };
  struct Phase {
    std::string name;
    Activity activity = Activity::submission;
  };
  /// A stretch of a submitting thread's time.
  struct Span {
    double start = 0;
    double end = 0;
    int phase = 0;
    Activity activity = Activity::unrecorded;
  };
  /// What one implementation did, summed over the ranks. The fields are those of tasks/trace/kernel_meter.hpp.
  struct Kernel {
    int codelet = 0;
    std::string implementation;
    bool on_gpu = false;
    Index tasks = 0;
    double flops = 0;
    double bytes = 0;
    double seconds = 0;
    Index unpredicted_tasks = 0;
    Index longest_side = 0;
    std::string rival;
    double speedup = 0;
  };
  /// Empty or 0 where the recording does not say.
  struct Run {
    std::string command;
    std::string scheduler;
    Index tile = 0;
    int grid_rows = 0;
    int grid_cols = 0;
    int hosts = 0;
    Index memory_cap = 0;
  };

  Run run;
  int ranks = 0;
  std::vector<std::string> codelets;
  std::vector<Kernel> kernels;
  /// The first stands for the time outside any phase.
  std::vector<Phase> phases{{"no phase"}};
  /// For each rank, in order and without gaps.
  std::vector<std::vector<Span>> submitters;
  /// In the order of their ranks, and GPUs first.
  std::vector<Worker> workers;
  /// In the order of their starts.
  std::vector<Task> tasks;
  std::vector<Message> messages;
  /// Those that were used, in the order of their ranks.
  std::vector<Bus> buses;
  std::vector<Node> graph;

  [[nodiscard]] int rank_of(const Task& task) const { return workers[task.worker].rank; }
  /// Whether the span is part of a computation on tiles, so that the tile, the grid and the scheduler bear on it.
  [[nodiscard]] bool computes(const Span& span) const {
    return phases[span.phase].activity == Activity::submission && span.activity != Activity::other;
  }
  [[nodiscard]] bool computes(const Task& task) const { return phases[task.phase].activity == Activity::submission; }
};

}  // namespace startile::detail
