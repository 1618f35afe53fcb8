#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "startile/config/error.hpp"
#include "startile/config/runtime.hpp"
#include "startile/data/matrix.hpp"

namespace startile {

namespace detail {
class CheckpointStore;
class CheckpointScope;
}  // namespace detail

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

/// The variables of a loop of your own that computes in T, for a Checkpoint to save. All calls are collective, and
/// names have no spaces.
template <Scalar T>
class LoopState {
 public:
  /// `problem` has whatever decides the result, under names other than command, type and impl. Throws InputError if the
  /// checkpoint is of another command or problem.
  LoopState(Checkpoint& checkpoint, const std::string& command, const std::map<std::string, std::string>& problem);
  LoopState(const LoopState&) = delete;
  LoopState& operator=(const LoopState&) = delete;
  ~LoopState();

  /// Has later checkpoints hold a variable, which must outlive this object. If there is a checkpoint to resume from,
  /// the variable gets its value from that now. A matrix must be cut as it was, and may lie on other ranks.
  void keep(const std::string& name, Matrix<T>& matrix);
  void keep(const std::string& name, Index& number);
  void keep(const std::string& name, double& number);
  void keep(const std::string& name, std::vector<double>& numbers);

  /// Whether the interval has passed, or a signal has come.
  [[nodiscard]] bool is_due();
  /// Waits for all tasks, and saves. A failure is only a warning. After SIGTERM it throws Stopped.
  void save();

 private:
  detail::CheckpointStore& store_;
  std::unique_ptr<detail::CheckpointScope> scope_;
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
