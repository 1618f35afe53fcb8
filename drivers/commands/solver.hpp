// What the commands of the iterative solvers share.
#pragma once

#include "drivers/commands/job.hpp"
#include "drivers/report/history.hpp"
#include "startile/startile.hpp"

namespace startile::detail {

/// Adds the options that solve_options reads. `residual` and `right_side` are what the tolerances compare.
std::vector<OptionSpec> with_solver_options(const std::string& residual, const std::string& right_side,
                                            std::vector<OptionSpec> own);
SolveOptions solve_options(const Options& options);

bool has_solution(Status status);

/// A solver's job, from its operands to its report. All calls are collective.
class SolverJob {
 public:
  /// Opens A, b if it is given or in A's file, and the first guess, and checks their shapes.
  SolverJob(const Options& given, SolveOptions solve_options, bool square);

  [[nodiscard]] Index rows() const { return a.info().rows; }
  [[nodiscard]] Index unknowns() const { return a.info().cols; }
  [[nodiscard]] Index columns() const { return b_ ? b_->info().cols : 1; }
  [[nodiscard]] bool has_right_side() const { return b_.has_value(); }
  ScalarType choose_type() { return job.choose_type({&a, b_ ? &*b_ : nullptr, x0_ ? &*x0_ : nullptr}); }

  /// Takes the plan's layout, and refuses the job unless it fits.
  void lay_out_dense(const Plan& plan);
  /// Loads A, and chooses the layout of b and x.
  template <Scalar T>
  SparseMatrix<T> load_sparse();
  [[nodiscard]] const Layout& layout() const { return layout_; }

  template <Scalar T>
  struct Vectors {
    Matrix<T> b;
    Matrix<T> x;
  };

  template <Scalar T>
  Vectors<T> load_vectors();
  /// The options for the solver. With `live`, it tells of its progress even if nothing else needs that.
  const SolveOptions& follow(bool live) {
    history_.follow(options, live);
    return options;
  }

  /// Times `solve` from the first guess, as --repeat says.
  template <Scalar T>
  double measure(Matrix<T>& x, const std::function<void()>& solve);
  /// Of the last run, over all columns, as far as the monitor heard of them.
  [[nodiscard]] Index iterations_run() const { return history_.iterations(); }

  /// Reports the result, runs check(rtol, converged) if wished, saves, and returns the exit code. A checkpoint
  /// counts its progress in `unit`.
  template <Scalar T>
  int finish(const SolveResult& result, const Matrix<T>& x, const std::function<CheckResult(double, bool)>& check,
             const std::string& unit = "iteration");

  Job job;
  SolveOptions options;
  Operand a;

 private:
  template <Scalar T>
  void load_guess(Matrix<T>& x);

  History history_;
  std::optional<Operand> b_;
  std::optional<Operand> x0_;
  /// The solution has one dimension.
  bool flat_ = false;
  Layout layout_;
  Layout reported_;
};

}  // namespace startile::detail
