#pragma once

#include <chrono>

#include "startile/tasks/solver.hpp"
#include "tasks/factors/verdict.hpp"

namespace startile::detail {

/// Solves with the factors of a dense A of any shape. It goes through the stages until one is good enough, and keeps
/// that for later solves. All calls are collective.
template <Scalar T>
class DenseSolver {
 public:
  /// Factors A, which must be block-cyclic and outlive this object, or reads the factors from `saved`.
  /// Throws SystemError if they do not fit. A may be a transpose, but not an adjoint.
  DenseSolver(View<T> a, SolveOptions options, CheckpointStore* saved = nullptr);

  SolveResult solve(const Matrix<T>& b, Matrix<T>& x);
  /// Throws InputError if A was refused.
  void save(const std::string& path);

  /// Why A is unfit, if it is.
  [[nodiscard]] const std::optional<SolveResult>& refusal() const { return refusal_; }
  [[nodiscard]] SolverSummary summary() const;

 private:
  using Clock = std::chrono::steady_clock;

  DenseTraits examine();
  /// Calls use(matrix) with A itself, or with a copy of a transpose.
  [[nodiscard]] auto with_plain_a(const auto& use) const {
    return a_.op() == Op::none ? use(a_.matrix()) : use(plain_copy(a_));
  }
  void read_factors(DenseTraits traits, CheckpointStore& saved);
  /// Begins with the current stage.
  void factor(CheckpointScope* saved = nullptr);
  /// Why the current factors should give way to the next stage, if they should.
  std::optional<std::string> obstacle();
  void give_up(const std::string& ending, Index iterations);
  void conclude_factoring();

  [[nodiscard]] const Stage& stage() const { return stages_[place_]; }
  [[nodiscard]] bool has_next() const { return place_ + 1 < std::ssize(stages_); }
  [[nodiscard]] Index order() const { return std::min(a_.rows(), a_.cols()); }
  [[nodiscard]] bool is_fit() const;
  [[nodiscard]] FactorFindings findings() const;

  View<T> a_;
  SolveOptions options_;
  LargestEntries largest_;
  std::optional<SolveResult> refusal_;
  std::vector<Stage> stages_;
  Index place_ = 0;
  std::optional<Factored<T>> factored_;
  /// The column that a stage found to depend on the earlier ones, or -1.
  Index weak_column_ = -1;
  std::optional<Determinant<T>> determinant_;
  std::optional<double> residual_norm_;
  std::vector<SolverAttempt> attempts_;
  /// For reports only: what the current stage has taken so far.
  Clock::duration spent_{};
};

}  // namespace startile::detail
