// Adds up what each implementation does in a traced run, and notes that when the run ends:
//   kernel CODELET IMPLEMENTATION cpu|cuda TASKS FLOPS BYTES SECONDS UNPREDICTED_TASKS ROWS RIVAL|- SPEEDUP
// Work that has no codelet is noted with the implementation "host", and without flops or bytes.
#pragma once

#include <span>

#include "tasks/trace/work.hpp"

namespace startile::detail {

struct MeteredCall {
  /// Must outlive the runtime.
  const char* codelet;
  /// Null for work that has no codelet.
  const Implementation* implementation;
  Device device;
  ScalarType type;
  std::span<const Block<char>> tiles;
  Work work;
  /// On a GPU, only those of the launch.
  double seconds;
  /// Whether the scheduler had a performance model's time for the task.
  bool was_predicted;
};

/// Any worker may call this.
void meter(const MeteredCall& call);

}  // namespace startile::detail
