#pragma once

#include <vector>

#include "data/trace/trace.hpp"

namespace startile::detail {

/// The chain of dependent tasks, across ranks, whose run times have the largest sum. No schedule of these tasks can be
/// shorter, with any number of workers and however fast the network.
struct CriticalPath {
  double seconds = 0;
  /// Places in the trace, first to last.
  std::vector<int> tasks;
  /// How often the chain goes through a message.
  Index messages = 0;
};

/// The nodes, each after all that it depends on. Throws InputError if the dependencies have a cycle.
std::vector<int> dependency_order(const std::vector<Trace::Node>& graph);

CriticalPath critical_path(const Trace& trace, const std::vector<int>& order);

}  // namespace startile::detail
