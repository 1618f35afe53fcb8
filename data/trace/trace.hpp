#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/trace/trace_file.hpp"

namespace startile::detail {

/// What ran where and when. Times are in seconds from the start of the first task.
struct Trace {
  struct Worker {
    int rank = 0;
    /// "CPU 0" or "CUDA 0".
    std::string name;
  };
  struct Task {
    int codelet = 0;
    int worker = 0;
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

  int ranks = 0;
  std::vector<std::string> codelets;
  /// In the order of their ranks.
  std::vector<Worker> workers;
  std::vector<Task> tasks;
  std::vector<Message> messages;
  /// Those that were used, in the order of their ranks.
  std::vector<Bus> buses;
  std::vector<Node> graph;
};

}  // namespace startile::detail
