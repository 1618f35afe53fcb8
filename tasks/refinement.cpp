// CG's outer loop, which believes only the true residual.
//
// Each cycle solves A d = (b − A x) / σ and adds σ d to x, with σ a power of two near the residual's norm, so that no
// dot product overflows or vanishes. One cycle is the rule. If the true residual then falls short of the
// recurrence's claim, further cycles refine x for as long as each at least halves it. Only the first cycle is of the
// variant that was asked for, so every failure is confirmed by the classic one. With mixed precision, cycles in single
// precision come before all that, for as long as each gains a digit.
#include "tasks/refinement.hpp"

#include <algorithm>
#include <cmath>

#include "config/message.hpp"
#include "tasks/cg_cycle.hpp"
#include "tasks/checkpoint.hpp"
#include "tasks/lanczos.hpp"
#include "tasks/narrow.hpp"
#include "tasks/vectors.hpp"

namespace startile::detail {
namespace {

using Length = long double;

/// Solves for one right-hand side.
template <Scalar T>
class Solver {
 public:
  Solver(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options, Index column,
         Checkpoint* checkpoint, const NormalResidual<T>& normal_residual)
      : system_(system),
        b_(b),
        x_(x),
        options_(options),
        column_(column),
        checkpoint_(checkpoint),
        normal_residual_(normal_residual),
        r_(vector_like(b)),
        norm_b_(norm(b)),
        target_(std::max<Length>(relative_tolerance<T>(options) * norm_b_, options.atol)),
        limit_(iteration_limit(options, b.rows())) {}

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
    if (normal_residual_) kept.keep("noise", noise_);
    if (system_.narrow) kept.keep("narrow", narrow_);
    if (const auto at_once = kept.resumes() ? std::nullopt : start()) return *at_once;
    if (const auto in_single = refine_in_single(variant)) return *in_single;
    for (;; ++restarts_) {
      const Length before = latest_residual_;
      const CgEnding why = improve(variant, first);
      if (options_.fixed_iterations && iterations_ == limit_) return ending(Status::fixed_iterations);
      const bool falls_back = std::exchange(variant, CgVariant::classic) != CgVariant::classic && iterations_ < limit_;
      if (falls_back && (residual_ > target_ || options_.fixed_iterations)) continue;
      if (residual_ <= target_) return ending(Status::converged);
      // Normal equations are never indefinite: there it is rounding, as in stagnation.
      const bool broke_down = why == CgEnding::indefinite || why == CgEnding::bad_preconditioner;
      if (broke_down && !normal_residual_) return not_definite(why);
      if (iterations_ == limit_) return out_of_iterations();
      if (std::exchange(first, false) && why == CgEnding::reached_target) continue;
      if (latest_residual_ > before / 2) return why == CgEnding::out_of_range ? overflow() : stagnated();
    }
  }

 private:
  /// Returns the result, unless double precision must go on.
  std::optional<SolveResult> refine_in_single(CgVariant variant) {
    for (; narrow_; ++restarts_) {
      const Length before = latest_residual_;
      const CgEnding why = improve(variant, false);
      if (options_.fixed_iterations && iterations_ == limit_) return ending(Status::fixed_iterations);
      if (residual_ <= target_ && !options_.fixed_iterations) return ending(Status::converged);
      narrow_ = why == CgEnding::reached_target && latest_residual_ <= before / 10;
    }
    if (system_.narrow) system_.narrow->fell_short = true;
    return std::nullopt;
  }

  CgState run_cycle_in_single(CgVariant variant, const CgLimits& limits, Matrix<T>& next,
                              const std::function<void(const CgState&)>& report) {
    const NarrowSystem<T>& narrow = *system_.narrow;
    Matrix<Narrow<T>> r = make_matrix<Narrow<T>>(b_.tiles().shared_context(), narrow.system.vectors);
    Matrix<Narrow<T>> step = vector_like(r);
    convert_vector(1, r_, r);
    const CgState last = run_cg_cycle(narrow.system, variant, r, step, limits, report, checkpoint_);
    convert_vector(narrow.scale, step, next);
    return last;
  }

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
    const CgState last = narrow_ ? run_cycle_in_single(variant, limits, next, report)
                                 : run_cg_cycle<T>(system_, variant, r_, next, limits, report, checkpoint_);
    Lanczos lanczos;
    for (std::size_t k = 0; k + 1 < coefficients.size(); k += 2) lanczos.add(coefficients[k], coefficients[k + 1]);
    return {last, lanczos};
  }

  /// Sets r to b − A x, and returns its norm.
  Length true_residual(const Matrix<T>& x, bool x_is_zero) {
    if (normal_residual_) {
      noise_ = normal_residual_(x_is_zero ? nullptr : &x, r_);
      return norm(r_);
    }
    if (!x_is_zero) (system_.exact_a ? system_.exact_a : system_.a)->apply(x, r_);
    combine<T>(1, b_, x_is_zero ? 0 : -1, r_);
    return x_is_zero ? norm_b_ : norm(r_);
  }

  [[nodiscard]] CgLimits cycle_limits(bool first, Length sigma) const {
    const bool coast = options_.fixed_iterations.has_value();
    const Index left = limit_ - iterations_;
    if (!narrow_) return CgAim<Length>{latest_residual_, target_, noise_, epsilon<T>}.limits(sigma, left, first, coast);
    // Single precision aims no lower than it can follow, and leaves iterations for double.
    const CgAim<Length> aim{latest_residual_, 0.9 * target_, 16 * epsilon<float> * latest_residual_, epsilon<float>};
    return aim.limits(sigma, coast ? left : left / 2, true, coast);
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
    return ending(Status::max_iterations, out_of_iterations_message(relative(), iterations_, bool{normal_residual_}));
  }

  [[nodiscard]] SolveResult stagnated() const {
    return ending(
        Status::stagnated,
        fmt::format("the relative residual stalls at {:.2g}, above the {:.2g} asked for: A is too ill-conditioned "
                    "for {}, or {}; loosen the tolerance{}",
                    relative(), static_cast<double>(target_ / norm_b_), name_of(scalar_type<T>),
                    normal_residual_ ? "b lies almost outside its range" : "singular",
                    sizeof(Real<T>) == 4 ? " or use double precision" : ""));
  }

  const System<T>& system_;
  const Matrix<T>& b_;
  Matrix<T>& x_;
  const SolveOptions& options_;
  Index column_;
  Checkpoint* checkpoint_;
  const NormalResidual<T>& normal_residual_;
  Matrix<T> r_;
  Length norm_b_;
  Length target_;
  Index limit_;
  Length residual_ = 0;  // of x, the best solution
  /// What the next cycle builds on, if no longer x. Between cycles, r is its residual.
  std::optional<Matrix<T>> latest_;
  Length latest_residual_ = 0;
  Length noise_ = 0;
  bool narrow_ = system_.narrow != nullptr;
  Index iterations_ = 0;
  Index restarts_ = 0;
  double condition_ = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace

std::string out_of_iterations_message(double relative_residual, Index iterations, bool least_squares) {
  return fmt::format(
      "the relative residual is still {:.2g} after {} iterations; allow more, {}, or go on from this "
      "solution as the first guess",
      relative_residual, iterations, least_squares ? "add damping" : "use a stronger preconditioner");
}

template <Scalar T>
SolveResult solve_column(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                         Index column, Checkpoint* checkpoint, const NormalResidual<T>& normal_residual) {
  return Solver<T>(system, b, x, options, column, checkpoint, normal_residual).run();
}

template <Scalar T>
SolveResult solve_column_of(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                            Index column, Checkpoint* checkpoint) {
  Matrix<T> b_column = make_matrix<T>(b.tiles().shared_context(), system.vectors);
  Matrix<T> x_column = vector_like(b_column);
  copy_column(b, column, b_column, 0);
  copy_column(x, column, x_column, 0);
  SolveResult result = solve_column(system, b_column, x_column, options, column, checkpoint);
  copy_column(x_column, 0, x, column);
  return result;
}

#define INSTANTIATE(T)                                                                                             \
  template SolveResult solve_column_of(const System<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Index, \
                                       Checkpoint*);                                                               \
  template SolveResult solve_column(const System<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Index,    \
                                    Checkpoint*, const NormalResidual<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
