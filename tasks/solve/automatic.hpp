// Preconditioner::automatic. It decides from the matrix and from counts of iterations, and never by a clock, so its
// results have the same bits every time.
#pragma once

#include <chrono>

#include "startile/tasks/solver.hpp"
#include "tasks/krylov/method.hpp"
#include "tasks/solve/sparse_system.hpp"

namespace startile::detail {

/// A preconditioner to try.
struct Candidate {
  Preconditioner kind;
  std::string reason;
  /// After so many iterations, it must show that it helps. With 0, it is the last resort.
  Index trial = 0;

  bool operator==(const Candidate& other) const = default;
};

/// All calls are collective.
template <Scalar T>
class AutomaticChoice {
 public:
  /// Sets `system` up with the first candidate for the matrix that `set_up` has taken. Both must outlive this object.
  AutomaticChoice(SparseSetUp<T>& set_up, std::optional<System<T>>& system);

  /// For new values in the same pattern. It starts again if those call for other candidates, or the last solve failed.
  void update();

  /// Solves for one right-hand side, in the system's own vectors.
  SolveResult solve_column(const KrylovMethod& method, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                           Index column);

  [[nodiscard]] const Candidate& current() const { return candidates_[stage_]; }
  [[nodiscard]] const std::vector<SolverAttempt>& attempts() const { return attempts_; }

 private:
  using Clock = std::chrono::steady_clock;

  void set_up_current();
  /// Why multigrid cannot be tried, if so.
  std::optional<std::string> obstacle_to_multigrid();
  void give_up(const std::string& ending, Index iterations);

  SparseSetUp<T>& set_up_;
  std::optional<System<T>>& system_;
  std::vector<Candidate> candidates_;
  Index stage_ = 0;
  /// The current candidate has passed its trial.
  bool helps_ = false;
  bool has_failed_ = false;
  /// For reports only: what it has taken so far.
  Clock::duration spent_{};
  std::vector<SolverAttempt> attempts_;
};

}  // namespace startile::detail
