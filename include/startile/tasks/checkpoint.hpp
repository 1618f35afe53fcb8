#pragma once

#include <memory>
#include <string>

#include "startile/config/error.hpp"
#include "startile/config/runtime.hpp"

namespace startile {

namespace detail {
class CheckpointStore;
}

/// A folder in which one solve or factorisation saves its progress. If it has a checkpoint already, the solve goes on
/// from there, or throws InputError if that is of another problem.
///
/// While this object lives, SIGUSR1 asks for a checkpoint. During the solve, SIGTERM does too, and the solve then
/// throws Stopped.
class Checkpoint {
 public:
  /// Collective. All ranks must see the folder. Throws InputError if it cannot be used.
  Checkpoint(const Runtime& runtime, const std::string& folder, double interval_seconds = 600);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  ~Checkpoint();

  /// The tile that A needs in order to resume; 0 if there is nothing to resume, or the sparse blocks were chosen.
  [[nodiscard]] Index tile() const;
  /// After the solve: the iterations, over all columns, or the finished columns of tiles, that the checkpoint supplied.
  [[nodiscard]] Index resumed_from() const;

  [[nodiscard]] detail::CheckpointStore& store() const { return *store_; }

 private:
  std::unique_ptr<detail::CheckpointStore> store_;
};

/// A file that Solver::save_factors wrote, for one new Solver.
class SavedFactors {
 public:
  /// Collective. Checks the whole file. Throws InputError if it is damaged, or of another kind.
  SavedFactors(const Runtime& runtime, const std::string& path);
  SavedFactors(const SavedFactors&) = delete;
  SavedFactors& operator=(const SavedFactors&) = delete;
  ~SavedFactors();

  /// The tile edge that A needs. The ranks and the grid may be any.
  [[nodiscard]] Index tile() const;

  [[nodiscard]] detail::CheckpointStore& store() const { return *store_; }

 private:
  std::unique_ptr<detail::CheckpointStore> store_;
};

}  // namespace startile
