#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <string>

#include "startile/config/scalar.hpp"

namespace startile {

namespace detail {
class Context;
}

/// How a run is set up. A STARPU_* environment variable wins over the field that means the same.
struct Settings {
  /// The ranks that take part. Startile works on duplicates of it.
  MPI_Comm communicator = MPI_COMM_WORLD;
  /// CPU workers on this rank; negative for one per core of the rank's share of its node.
  int cpu_workers = -1;
  /// GPUs on this rank; negative for the rank's share of those it sees.
  int cuda_workers = -1;
  /// A StarPU scheduler; empty for `lws`, or `dmdas` when there is a GPU.
  std::string scheduler{};
  /// A folder to record a trace into, for `startile trace`; empty for none. It is whole once the Runtime and all its
  /// matrices are gone.
  std::string trace{};
  /// The bytes of dense tiles that this rank may hold, at least 1 MiB; 0 for no cap. The others spill to the disk.
  Index memory = 0;
  /// The folder that they spill to; empty for $TMPDIR, or else /var/tmp.
  std::string scratch{};
  /// For use inside a program that manages its own cores. The rank keeps to the cores that the calling thread is bound
  /// to, even if nobody asked the launcher for that binding, and leaves a share to each rank outside the communicator.
  bool keeps_binding = false;
};

/// Keeps StarPU and MPI running. One may exist at a time, and one thread at a time may call Startile.
class Runtime {
 public:
  /// Collective. Initialises MPI unless the program has, which it must do with MPI_THREAD_MULTIPLE.
  explicit Runtime(const Settings& settings = {});

  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;
  /// Workers summed over all ranks.
  [[nodiscard]] int cpu_workers() const;
  [[nodiscard]] int cuda_workers() const;
  [[nodiscard]] std::string scheduler() const;

  /// Collective. Returns when every rank's tasks have ended, and throws the first error that one of them met.
  void wait() const;
  /// Collective. Calls `step`, which must make no collective call. What it throws on any rank is thrown on all, as an
  /// InputError or a SystemError.
  void together(const std::function<void()>& step) const;
  /// Collective. What all ranks send each other for the tasks that have been submitted so far.
  [[nodiscard]] Index bytes_sent() const;

  /// Lets idle workers sleep, where they would look for tasks every millisecond. It takes effect after 5 ms without a
  /// task, so a brief pause costs nothing. Call resume() before you use this runtime or its matrices again.
  /// The free memory is then measured anew, since the program may have taken some meanwhile.
  void pause() const;
  /// Any thread may call it, also while another is inside Startile. Tasks that have not begun are dropped, and calls
  /// that wait for a result throw an Error, until resume(). Matrices that were being written then hold nothing of use,
  /// and a solver that was at work must be made anew. On several ranks it does nothing.
  void interrupt() const;
  /// Ends a pause or an interruption.
  void resume() const;

  /// What makes this rank slower than it could be, and the remedy; or empty.
  [[nodiscard]] std::string warning() const;

  /// Collective. Ends it now, and throws what a destructor cannot: a task's error, or that the trace is not whole.
  /// Throws InputError, and stays open, if a matrix, a solver or a copy of it still exists. Later calls throw too.
  void close();

  [[nodiscard]] const std::shared_ptr<detail::Context>& context() const;

 private:
  std::shared_ptr<detail::Context> context_;
};

}  // namespace startile
