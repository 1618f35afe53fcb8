// CG's outer loop, which believes only the true residual.
//
// Each cycle solves A d = (b − A x) / σ and adds σ d to x, with σ a power of two near the residual's norm, so that no
// dot product overflows or vanishes. One cycle is the rule. If the true residual then falls short of the
// recurrence's claim, further cycles refine x for as long as each at least halves it. Only the first cycle is of the
// variant that was asked for, so every failure is confirmed by the classic one.
#include "startile/tasks/cg.hpp"

#include <algorithm>
#include <cmath>

#include "config/message.hpp"
#include "tasks/cg_cycle.hpp"
#include "tasks/checkpoint.hpp"
#include "tasks/dense_system.hpp"
#include "tasks/diagnosis.hpp"
#include "tasks/lanczos.hpp"
#include "tasks/sparse_system.hpp"
#include "tasks/vectors.hpp"

namespace startile {
namespace detail {
namespace {

using Length = long double;

double squared(Length value) { return static_cast<double>(value * value); }

template <Scalar T>
Real<T> power_of_two_near(Length value) {
  constexpr int widest = std::numeric_limits<Real<T>>::max_exponent - 2;
  return std::ldexp(Real<T>(1), std::clamp(std::ilogb(value), -widest, widest));
}

/// Solves for one right-hand side.
template <Scalar T>
class Solver {
 public:
  Solver(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options, Index column,
         Checkpoint* checkpoint)
      : system_(system),
        b_(b),
        x_(x),
        options_(options),
        column_(column),
        checkpoint_(checkpoint),
        r_(vector_like(b)),
        norm_b_(norm(b)),
        target_(std::max<Length>(relative_tolerance<T>(options) * norm_b_, options.atol)),
        limit_(options.fixed_iterations.value_or(
            options.max_iterations.value_or(std::max<Index>(10 * b.rows(), 10'000)))) {}

  SolveResult run() {
    bool first = true;
    CgVariant variant = options_.variant;
    Kept kept(checkpoint_, "column");
    kept.keep("first", first);
    kept.keep("variant", variant);
    kept.keep("residual", residual_);
    kept.keep("latest_residual", latest_residual_);
    kept.keep("iterations", iterations_);
    kept.keep("restarts", restarts_);
    kept.keep("condition", condition_);
    kept.keep("x", x_);
    if (const auto at_once = kept.resumes() ? std::nullopt : start()) return *at_once;
    for (;; ++restarts_) {
      const Length before = latest_residual_;
      const CgEnding why = improve(variant, first);
      if (options_.fixed_iterations && iterations_ == limit_) return ending(Status::fixed_iterations);
      const bool falls_back = std::exchange(variant, CgVariant::classic) != CgVariant::classic && iterations_ < limit_;
      if (falls_back && (residual_ > target_ || options_.fixed_iterations)) continue;
      if (residual_ <= target_) return ending(Status::converged);
      if (why == CgEnding::indefinite || why == CgEnding::bad_preconditioner) return not_definite(why);
      if (iterations_ == limit_) return out_of_iterations();
      if (std::exchange(first, false) && why == CgEnding::reached_target) continue;
      if (latest_residual_ > before / 2) return why == CgEnding::out_of_range ? overflow() : stagnated();
    }
  }

 private:
  /// Finds the first residual. Returns the result if that needs no iteration.
  std::optional<SolveResult> start() {
    if (norm_b_ == 0) {
      scale<T>(0, x_);
      return SolveResult();
    }
    latest_residual_ = residual_ = true_residual(x_, norm(x_) == 0);
    if (!std::isfinite(residual_)) return overflow();
    if (residual_ <= (options_.fixed_iterations ? 0 : target_)) return ending(Status::converged);
    return std::nullopt;
  }

  /// Runs a cycle on r, and returns its last state and the coefficients of its steps.
  std::pair<CgState, Lanczos> run_cycle(CgVariant variant, const CgLimits& limits, Length sigma, Matrix<T>& next) {
    bool refining = latest_.has_value();
    std::vector<double> coefficients;
    Kept kept(checkpoint_, "refinement");
    kept.keep("refining", refining);
    kept.keep("coefficients", coefficients);
    if (refining && !latest_) latest_ = vector_like(b_);
    if (refining) kept.keep("x", *latest_);
    const auto report = [&](const CgState& state) {
      coefficients.insert(coefficients.end(), {state.alpha, state.beta});
      if (!options_.monitor || (restarts_ > 0 && state.iterations == 0)) return;
      const Length residual = std::sqrt(static_cast<Length>(state.squared_residual)) * sigma;
      options_.monitor(column_, iterations_ + state.iterations, static_cast<double>(residual / norm_b_));
    };
    const CgState last = run_cg_cycle<T>(system_, variant, r_, next, limits, report, checkpoint_);
    Lanczos lanczos;
    for (std::size_t k = 0; k + 1 < coefficients.size(); k += 2) lanczos.add(coefficients[k], coefficients[k + 1]);
    return {last, lanczos};
  }

  /// Sets r to b − A x, and returns its norm.
  Length true_residual(const Matrix<T>& x, bool x_is_zero) {
    if (!x_is_zero) (system_.exact_a ? system_.exact_a : system_.a)->apply(x, r_);
    combine<T>(1, b_, x_is_zero ? 0 : -1, r_);
    return x_is_zero ? norm_b_ : norm(r_);
  }

  [[nodiscard]] CgLimits cycle_limits(bool first, Length sigma) const {
    const bool coast = options_.fixed_iterations.has_value();
    const Length eps = epsilon<T>;
    // A later cycle aims low enough to show whether the true residual still follows, and no lower.
    const Length from = latest_residual_;
    const Length goal = coast   ? eps * eps * from
                        : first ? std::max(target_, eps * from)
                                : std::max(target_ / 2, from / 100);
    return {squared(goal / sigma), squared(from / eps / sigma), limit_ - iterations_, coast};
  }

  /// Runs a cycle, and keeps its result if that is better.
  CgEnding improve(CgVariant variant, bool first) {
    const Real<T> sigma = power_of_two_near<T>(latest_residual_);
    Matrix<T> next = vector_like(b_);
    scale<T>(1 / sigma, r_);
    const auto [last, lanczos] = run_cycle(variant, cycle_limits(first, sigma), sigma, next);
    iterations_ += last.iterations;
    condition_ = std::fmax(condition_, lanczos.condition());
    combine<T>(1, latest_ ? *latest_ : x_, sigma, next);
    const Length residual = true_residual(next, false);
    // CG's error shrinks in the norm of A even while the residual grows, so a first cycle that did not break down is
    // progress to build on.
    const bool sound = first && std::isfinite(residual) &&
                       (last.ending == CgEnding::reached_target || last.ending == CgEnding::drifted ||
                        last.ending == CgEnding::out_of_iterations);
    if (residual < residual_ || (sound && last.ending == CgEnding::out_of_iterations)) {
      combine<T>(1, next, 0, x_);
      residual_ = residual;
    }
    if (residual < latest_residual_ || sound) {
      latest_ = std::move(next);
      latest_residual_ = residual;
    } else {
      true_residual(latest_ ? *latest_ : x_, false);
    }
    return std::isfinite(residual) || last.ending != CgEnding::reached_target ? last.ending : CgEnding::out_of_range;
  }

  [[nodiscard]] double relative() const { return static_cast<double>(residual_ / norm_b_); }

  [[nodiscard]] SolveResult ending(Status status, std::string message = {}) const {
    return {status, iterations_, relative(), std::move(message), condition_, restarts_};
  }

  [[nodiscard]] SolveResult overflow() const {
    return ending(Status::not_finite,
                  fmt::format("the solution or a product with A leaves the range of {}; rescale A and b{}",
                              name_of(scalar_type<T>), sizeof(Real<T>) == 4 ? ", or use double precision" : ""));
  }

  [[nodiscard]] SolveResult not_definite(CgEnding why) const {
    if (why == CgEnding::bad_preconditioner) {
      return ending(Status::not_positive_definite,
                    "the preconditioner is not positive definite; try another one, or none");
    }
    return ending(Status::not_positive_definite,
                  fmt::format("A is not positive definite: iteration {} met a direction p with p'Ap <= 0, so A is "
                              "indefinite, or singular in this precision; use a least-squares method such as cgls",
                              iterations_ + 1));
  }

  [[nodiscard]] SolveResult out_of_iterations() const {
    return ending(Status::max_iterations,
                  fmt::format("the relative residual is still {:.2g} after {} iterations; allow more, use a stronger "
                              "preconditioner, or go on from this solution as the first guess",
                              relative(), iterations_));
  }

  [[nodiscard]] SolveResult stagnated() const {
    return ending(
        Status::stagnated,
        fmt::format("the relative residual stalls at {:.2g}, above the {:.2g} asked for: A is too ill-conditioned "
                    "for {}, or singular; loosen the tolerance{}",
                    relative(), static_cast<double>(target_ / norm_b_), name_of(scalar_type<T>),
                    sizeof(Real<T>) == 4 ? " or use double precision" : ""));
  }

  const System<T>& system_;
  const Matrix<T>& b_;
  Matrix<T>& x_;
  const SolveOptions& options_;
  Index column_;
  Checkpoint* checkpoint_;
  Matrix<T> r_;
  Length norm_b_;
  Length target_;
  Index limit_;
  Length residual_ = 0;  // of x, the best solution
  /// What the next cycle builds on, if no longer x. Between cycles, r is its residual.
  std::optional<Matrix<T>> latest_;
  Length latest_residual_ = 0;
  Index iterations_ = 0;
  Index restarts_ = 0;
  double condition_ = std::numeric_limits<double>::quiet_NaN();
};

template <Scalar T>
void check_arguments(const Matrix<T>& b, const Matrix<T>& x, const SolveOptions& options) {
  if (x.rows() != b.rows() || x.cols() != b.cols()) {
    refuse("the solution is {}x{}, but the right-hand side is {}x{}", x.rows(), x.cols(), b.rows(), b.cols());
  }

  if (&x == &b) refuse("the solution and the right-hand side must be two matrices");
  for (const double tolerance : {options.rtol.value_or(0), options.atol}) {
    if (!(tolerance >= 0) || std::isinf(tolerance))
      refuse("a tolerance must be finite and at least 0, not {}", tolerance);
  }
  for (const Index count : {options.max_iterations.value_or(0), options.fixed_iterations.value_or(0)}) {
    if (count < 0) refuse("a number of iterations must be at least 0, not {}", count);
  }
}

}  // namespace

template <Scalar T>
SolveResult solve(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                  Checkpoint* checkpoint) {
  check_arguments(b, x, options);
  if (system.refusal) return *system.refusal;
  if (auto refusal = find_not_finite(b, "b")) return *refusal;
  if (auto refusal = find_not_finite(x, "x0")) return *refusal;

  SolveResult worst;
  Matrix<T> b_column = make_matrix<T>(b.tiles().shared_context(), system.vectors);
  Matrix<T> x_column = vector_like(b_column);
  Index column = 0;
  Kept kept(checkpoint, "solve");
  kept.keep("column", column);
  kept.keep("status", worst.status);
  kept.keep("message", worst.message);
  kept.keep("iterations", worst.iterations);
  kept.keep("restarts", worst.restarts);
  kept.keep("relative_residual", worst.relative_residual);
  kept.keep("condition", worst.condition_estimate);
  kept.keep("x", x, [&](Index /*i*/, Index j) { return x.tiles().cols().start(j) < column; });
  for (; column < b.cols(); ++column) {
    copy_column(b, column, b_column, 0);
    copy_column(x, column, x_column, 0);
    const SolveResult result = Solver<T>(system, b_column, x_column, options, column, checkpoint).run();
    copy_column(x_column, 0, x, column);
    if (result.status > worst.status) {
      worst.status = result.status;
      const bool name_column = b.cols() > 1 && !result.message.empty();
      worst.message = (name_column ? fmt::format("column {}: ", column + 1) : "") + result.message;
    }
    worst.iterations = std::max(worst.iterations, result.iterations);
    worst.restarts = std::max(worst.restarts, result.restarts);
    worst.condition_estimate = std::fmax(worst.condition_estimate, result.condition_estimate);
    if (!(result.relative_residual <= worst.relative_residual) && !std::isnan(worst.relative_residual)) {
      worst.relative_residual = result.relative_residual;
    }
  }
  b.tiles().context().wait();
  return worst;
}

}  // namespace detail

template <Scalar T>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  if (b.rows() != a.rows()) detail::refuse("A has {} rows, but the right-hand side has {}", a.rows(), b.rows());

  if (&x == &a) detail::refuse("the solution and A must be two matrices");
  return detail::solve(detail::dense_system(a, preconditioner), b, x, options);
}

template <Scalar T>
SolveResult cg(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  if (b.rows() != a.rows()) detail::refuse("A has {} rows, but the right-hand side has {}", a.rows(), b.rows());
  return detail::solve(detail::sparse_system(a.blocks(), preconditioner, options.variant), b, x, options);
}

template <Scalar T>
SolveResult cg(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               std::type_identity_t<Operator<T>>* preconditioner) {
  const auto borrowed = [](Operator<T>* map) { return std::shared_ptr<Operator<T>>(map, [](Operator<T>*) {}); };
  return detail::solve<T>(
      {.vectors = b.tiles().tiling().column(), .a = borrowed(&a), .preconditioner = borrowed(preconditioner)}, b, x,
      options);
}

#define INSTANTIATE(T)                                                                                                \
  template SolveResult detail::solve(const detail::System<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&,     \
                                     detail::Checkpoint*);                                                            \
  template SolveResult cg(const Matrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner);       \
  template SolveResult cg(const SparseMatrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner); \
  template SolveResult cg<T>(Operator<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Operator<T>*);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
