// Cholesky with a verdict: it examines A, factors it, and judges the result by A as it was given.
#pragma once

#include "startile/tasks/cg.hpp"
#include "startile/tasks/check.hpp"
#include "startile/tasks/source.hpp"

namespace startile {

struct CholeskyOptions {
  /// As for plan_cholesky.
  Layout layout{0};
  /// Also runs an independent check of the result.
  bool check = false;
  /// For the factorisation.
  Checkpoint* checkpoint = nullptr;
};

template <Scalar T>
struct CholeskyResult {
  /// `converged`, or why A or b is unfit.
  Status status = Status::converged;
  /// After a failure, what happened and what to try. Otherwise a warning if few digits can be trusted, or empty.
  std::string message{};
  /// L or X, unless it failed.
  std::optional<Matrix<T>> matrix{};
  /// The row, from 0, whose pivot is not positive and finite.
  std::optional<Index> pivot{};
  /// ‖b − A x‖ / ‖b‖ for the worst column, if a solve got that far.
  std::optional<double> relative_residual{};
  /// If it was asked for and there was a result to check. It does not change the status.
  std::optional<CheckResult> check{};
  /// The natural logarithm of the determinant of A, if it was factored and is not singular.
  std::optional<double> log_determinant{};
};

/// Collective. Finds the lower triangular L for which A = L Lᴴ. If the source can load single tiles, only half of A
/// is ever in memory. Throws InputError unless A is square, and SystemError if it cannot fit.
template <Scalar T>
CholeskyResult<T> checked_cholesky(const Runtime& runtime, const MatrixSource<T>& a,
                                   const CholeskyOptions& options = {});

/// The same, but it finds the X for which A X = B.
template <Scalar T>
CholeskyResult<T> checked_cholesky(const Runtime& runtime, const MatrixSource<T>& a, const MatrixSource<T>& b,
                                   const CholeskyOptions& options = {});

namespace detail {

/// How the command follows and times the work.
struct CholeskyTiming {
  /// Hears which part of the factorisation has been submitted, from 0 to 1.
  std::function<void(double part)> progress{};
  /// Gets the phases "load", "setup", "compute" and "check", some more than once, and must call `work`.
  /// For "compute" it gets `reset` too, after which it may call `work` again.
  std::function<void(std::string_view phase, const std::function<void()>& work, const std::function<void()>& reset)>
      run_phase{};
  /// Becomes the part of the factorisation that a checkpoint supplied.
  double resumed_part = 0;
};

/// Either of the above; `b` may be null.
template <Scalar T>
CholeskyResult<T> timed_cholesky(const Runtime& runtime, const MatrixSource<T>& a, const MatrixSource<T>* b,
                                 const CholeskyOptions& options, CholeskyTiming& timing);

}  // namespace detail
}  // namespace startile
