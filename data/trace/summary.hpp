#pragma once

#include <map>
#include <utility>
#include <vector>

#include "data/trace/critical_path.hpp"
#include "data/trace/idle.hpp"

namespace startile::detail {

/// A trace's totals. Times are in seconds.
struct TraceSummary {
  struct Kernel {
    /// Its place in the trace.
    int index = 0;
    double seconds = 0;
  };
  struct Codelet {
    /// Its place in the trace.
    int index = 0;
    Index tasks = 0;
    double seconds = 0;
    double critical_seconds = 0;
    double flops = 0;
    double bytes = 0;
    /// Empty if the recording does not say.
    std::vector<Kernel> kernels;
  };
  struct Phase {
    /// Its share of the run's length, as the mean over the ranks.
    double seconds = 0;
    Index tasks = 0;
    double task_seconds = 0;
  };
  /// A rank's time goes to the phase of the task that runs. Where none does, it goes to that of the submitting thread.
  struct Stretch {
    double start = 0;
    double end = 0;
    int phase = 0;
  };
  struct Worker {
    Index tasks = 0;
    double busy_seconds = 0;
    WorkerIdle idle;
  };
  struct Bus {
    Index bytes = 0;
    double busy_seconds = 0;
  };
  struct Traffic {
    Index messages = 0;
    Index bytes = 0;
  };
  using ActivityTimes = std::array<double, activity_names.size()>;

  /// From StarPU's start to its end. Without notes, it begins with the first submission and ends with the last task.
  double length = 0;
  /// From the start of the first task to the end of the last.
  double elapsed = 0;
  /// Summed over all tasks.
  double work = 0;
  /// That over the number of workers. No schedule can be shorter than this, or than the critical path.
  double work_bound = 0;
  CriticalPath path;
  /// The longest first.
  std::vector<Codelet> codelets;
  /// These are in the trace's order.
  std::vector<Phase> phases;
  std::vector<Worker> workers;
  std::vector<Bus> buses;
  /// By rank.
  std::vector<std::vector<Stretch>> stretches;
  std::vector<ActivityTimes> submitters;
  /// By sender and receiver.
  std::map<std::pair<int, int>, Traffic> traffic;
  Index bytes = 0;
};

/// Throws InputError if the dependencies have a cycle.
TraceSummary summarise(const Trace& trace);

/// part / whole, or 0 of nothing.
inline double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

/// "1.50 s", "20.00 ms" or "3.5 us".
std::string format_time(double seconds);
/// "12.5%".
std::string format_share(double part, double whole);
/// "41.0 GFLOP/s" if there are any flops, else "9.5 GB/s", and "-" without either.
std::string format_rate(double flops, double bytes, double seconds);

}  // namespace startile::detail
