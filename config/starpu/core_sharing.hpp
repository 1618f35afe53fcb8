#pragma once

namespace startile::detail {

/// Lets workers, StarPU-MPI's progress thread and the submitting thread share cores, so that none is set aside.
///
/// Left alone, idle workers spin, and so does the progress thread while any message is awaited: it then takes half
/// of a busy worker's core. While this object lives, idle workers yield and after a while sleep, and the progress
/// thread sleeps whenever its polls find nothing and all workers are busy. A worker that runs out of tasks wakes it.
/// It also gets a short time slice, so that on waking it interrupts a busy worker at once.
class CoreSharing {
 public:
  explicit CoreSharing(int cpu_workers);
  CoreSharing(const CoreSharing&) = delete;
  CoreSharing& operator=(const CoreSharing&) = delete;
  ~CoreSharing();

  /// Whether this MPI lets us slow its polling. Open MPI does; with another, the progress thread wants its own core.
  static bool can_pace_mpi();

  /// Whether, in the last second, tasks kept waiting for a worker whose core something else was using.
  static bool is_crowded();

  /// From now on, a worker that finds no task anywhere puts all workers to sleep, until end_rest().
  static void allow_rest();
  static void end_rest();

  /// Marks the calling CPU worker as busy while it lives.
  class Busy {
   public:
    Busy();
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy();
  };

  /// While it lives, the calling thread runs a library that polls between short pieces of work. Few of its polls then
  /// yield the core, since that costs more than such a piece.
  class PollingAtWork {
   public:
    PollingAtWork();
    PollingAtWork(const PollingAtWork&) = delete;
    PollingAtWork& operator=(const PollingAtWork&) = delete;
    ~PollingAtWork();
  };

 private:
  int idle_hook_;
};

}  // namespace startile::detail
