#pragma once

#include <functional>

#include "config/mpi/communicator.hpp"
#include "config/runtime/interruption.hpp"

namespace startile::detail {

/// The ranks and their CPU workers, for work on plain memory that is not in tiles: parsing, sorting, formatting.
class WorkerPool {
 public:
  /// With one worker, StarPU need not be running.
  WorkerPool(const Communicator& ranks, int workers, const Interruption* interruption = nullptr)
      : ranks_(ranks), workers_(workers), interruption_(interruption) {}

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  /// The same on every rank.
  [[nodiscard]] int workers() const { return workers_; }

  /// Calls work(k) for each k below `count` on this rank's workers, and waits. Throws the error of the lowest k.
  /// `name` is for traces, and must outlive the runtime.
  void for_each(const char* name, Index count, const std::function<void(Index)>& work) const;

  /// Collective. The same, and an error on any rank is thrown on all.
  void together(const char* name, Index count, const std::function<void(Index)>& work) const {
    ranks_.together([&] { for_each(name, count, work); });
  }

 private:
  const Communicator& ranks_;
  int workers_;
  const Interruption* interruption_;
};

}  // namespace startile::detail
