#pragma once

#include <map>
#include <utility>
#include <vector>

#include "data/trace/critical_path.hpp"

namespace startile::detail {

/// A trace's totals. Times are in seconds.
struct TraceSummary {
  struct Codelet {
    /// Its place in the trace.
    int index = 0;
    Index tasks = 0;
    double seconds = 0;
    double critical_seconds = 0;
  };
  struct Worker {
    Index tasks = 0;
    double busy_seconds = 0;
  };
  struct Bus {
    Index bytes = 0;
    double busy_seconds = 0;
  };
  struct Traffic {
    Index messages = 0;
    Index bytes = 0;
  };

  /// From the start of the first task to the end of the last.
  double elapsed = 0;
  /// Summed over all tasks.
  double work = 0;
  CriticalPath path;
  /// The longest first.
  std::vector<Codelet> codelets;
  /// Both in the trace's order.
  std::vector<Worker> workers;
  std::vector<Bus> buses;
  /// By sender and receiver.
  std::map<std::pair<int, int>, Traffic> traffic;
  Index bytes = 0;
};

TraceSummary summarise(const Trace& trace);

/// part / whole, or 0 of nothing.
inline double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace startile::detail
