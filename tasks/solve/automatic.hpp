// Goes through the candidates until one solves the system. It decides from counts of iterations, and never by a clock,
// so it makes the same choices every time.
#pragma once

#include <chrono>

#include "startile/tasks/solver.hpp"
#include "tasks/krylov/method.hpp"
#include "tasks/solve/set_up.hpp"

namespace startile::detail {

/// `method` is not `automatic` or `cgls`.
const KrylovMethod& recurrence_of(Method method, CgVariant variant);

/// All calls are collective.
template <Scalar T>
class AutomaticChoice {
 public:
  /// Adds the caller's operators to a system.
  using Completion = std::function<System<T>(const System<T>&)>;

  /// Sets `system` up with the first candidate for the matrix that `set_up` has taken. Both must outlive this object.
  AutomaticChoice(SetUp<T>& set_up, std::optional<System<T>>& system, Method method, Preconditioner kind);

  /// For new values in the same pattern. It starts again if those call for other candidates, or the last solve failed.
  void update();

  /// Solves for one right-hand side, in the system's own vectors.
  SolveResult solve_column(const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options, Index column,
                           const Completion& complete);

  [[nodiscard]] bool has_alternatives() const { return candidates_.size() > 1; }
  [[nodiscard]] const Candidate& current() const { return candidates_[stage_]; }
  [[nodiscard]] const std::vector<SolverAttempt>& attempts() const { return attempts_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// What a candidate has made of x.
  struct Round {
    SolveResult result;
    /// No other method can do better.
    bool is_final;
  };

  Round run_current(const Matrix<T>& b, Matrix<T>& x, SolveOptions options, Index column, const Completion& complete);
  /// The candidate to go on with after a round that fell short, which may be the same one.
  std::optional<Index> stage_after(const SolveResult& result, double first_residual, const Matrix<T>& x);
  void set_up_current();
  /// Returns why not, if the current candidate cannot be set up or is not worth it.
  std::optional<std::string> try_to_set_up();
  void give_up(const std::string& ending, Index iterations, Index next);

  SetUp<T>& set_up_;
  std::optional<System<T>>& system_;
  Method method_;
  Preconditioner kind_;
  std::vector<Candidate> candidates_;
  Index stage_ = 0;
  /// The current candidate has passed its trial.
  bool helps_ = false;
  bool has_failed_ = false;
  /// Once they were found too costly.
  Index cost_of_factors_ = 0;
  /// For reports only: what it has taken so far.
  Clock::duration spent_{};
  std::vector<SolverAttempt> attempts_;
};

}  // namespace startile::detail
