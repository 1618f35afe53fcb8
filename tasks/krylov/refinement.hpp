// The outer loop of a Krylov solve, which believes only the true residual.
//
// Each cycle solves A d = (b − A x) / σ and adds σ d to x, with σ a power of two near the residual's norm, so that no
// dot product overflows or vanishes. One cycle is the rule. If the true residual then falls short of the
// recurrence's claim, further cycles refine x for as long as each at least halves it. After the first cycle a method's
// fallback takes over, if it has one, so every failure is confirmed by that. With mixed precision, cycles in single
// precision come before all that, for as long as each gains a digit. A residual's size is that of ResidualMeasure.
#pragma once

#include <algorithm>
#include <cmath>

#include "config/message.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/endings.hpp"
#include "tasks/krylov/residual_measure.hpp"
#include "tasks/krylov/single_precision.hpp"

namespace startile::detail {

/// A cycle, and what it makes of the latest solution.
template <Scalar T>
struct Attempt {
  Matrix<T> x;
  Real<T> sigma;
  CycleLimits limits;
  CycleResult cycle{};
  long double residual = 0;
};

/// Where a residual gets A x from: it is zero, it is in r already, or it takes a pass over A.
enum class Product { zero, given, needed };

/// Solves for one right-hand side. All calls are collective.
template <Scalar T>
class Refinement {
  using Length = long double;

 public:
  Refinement(const System<T>& system, const KrylovMethod& method, const Matrix<T>& b, Matrix<T>& x,
             const SolveOptions& options, Index column, NormalResidual<T> normal_residual = {})
      : system_(system),
        method_(method),
        b_(b),
        x_(x),
        options_(options),
        column_(column),
        checkpoint_(store_of(options.checkpoint)),
        normal_residual_(std::move(normal_residual)),
        r_(vector_like(b)),
        norm_b_(wide_norm(b)),
        target_(std::max<Length>(relative_tolerance<T>(options) * norm_b_, options.atol)),
        limit_(iteration_limit(options, b.rows())),
        measure_(system, b, target_ > options.atol && !options.fixed_iterations) {}

  SolveResult run() {
    CheckpointScope scope(checkpoint_, "column");
    scope.keep("first", first_);
    scope.keep("fell_back", fell_back_);
    scope.keep("residual", residual_);
    scope.keep("latest_residual", latest_residual_);
    scope.keep("iterations", iterations_);
    scope.keep("restarts", restarts_);
    scope.keep("condition", condition_);
    scope.keep("x", x_);
    measure_.keep_in(scope);
    if (scope.resumes()) residual_ = true_residual(x_);
    plain_residual_ = last_plain_;
    if (normal_residual_) scope.keep("noise", noise_);
    if (system_.single) scope.keep("narrow", in_single_);
    if (const auto at_once = scope.resumes() ? std::nullopt : start(Product::needed)) return *at_once;
    if (const auto in_single = refine_in_single()) return *in_single;
    return refine(std::nullopt);
  }

  // The parts of run(), in their order, for a caller that shares the products with other columns.

  [[nodiscard]] Matrix<T>& r() { return r_; }

  /// Finds the first residual. Returns the result if that needs no iteration.
  std::optional<SolveResult> start(Product unless_zero) {
    Length norm_x = wide_norm(x_);
    if (!std::isfinite(norm_b_ + norm_x)) return overflow();
    if (norm_b_ == 0) {
      scale<T>(0, x_);
      return SolveResult();
    }
    if (system_.boundary) norm_x = solve_boundary_rows();
    latest_residual_ = residual_ = true_residual(x_, norm_x == 0 ? Product::zero : unless_zero);
    plain_residual_ = last_plain_;
    if (!std::isfinite(residual_)) return overflow();
    tighten();
    if (residual_ <= (options_.fixed_iterations ? 0 : target_)) return ending(Status::converged);
    return std::nullopt;
  }

  /// Makes r the right side of the first cycle.
  Attempt<T> prepare_first() { return prepare(true, limit_); }

  /// Returns whether to stop.
  bool hear(const Attempt<T>& next, const Progress& state) {
    if (restarts_ > 0 && state.iterations == 0) return false;
    const Length residual = std::sqrt(static_cast<Length>(state.squared_residual)) * next.sigma;
    return tell_monitors(b_.tiles().context(), options_, column_, iterations_ + state.iterations,
                         static_cast<double>(residual / norm_b_));
  }

  /// Turns the attempt's x from the cycle's result into a solution.
  void take_step(Attempt<T>& next, const CycleResult& cycle) {
    next.cycle = cycle;
    iterations_ += cycle.iterations;
    condition_ = std::fmax(condition_, cycle.condition);
    add_step(next.sigma, next.x);
  }

  /// Runs cycles until there is a verdict. If the first has been made, r holds the product of A and its x.
  SolveResult refine(std::optional<Attempt<T>> made) {
    if (made) made->residual = true_residual(made->x, Product::given);
    for (;; ++restarts_) {
      const Length before = latest_residual_;
      const Ending why = improve(
          made ? *std::exchange(made, std::nullopt) : attempt(first_, limit_ - iterations_, checkpoint_), first_);
      if (options_.fixed_iterations && iterations_ == limit_) return ending(Status::fixed_iterations);
      const bool aims_anew = tighten();
      if (why == Ending::stopped) return stopped();
      const bool falls_back = method().fallback != nullptr && iterations_ < limit_;
      fell_back_ = true;
      if (falls_back && (residual_ > target_ || options_.fixed_iterations)) continue;
      if (residual_ <= target_) return ending(Status::converged);
      if (is_singular_) return outside_range();
      // Normal equations are never indefinite: there it is rounding, as in stagnation.
      const bool broke_down = why == Ending::indefinite || why == Ending::bad_preconditioner;
      if (broke_down && !normal_residual_) return not_definite(why);
      if (iterations_ == limit_) return out_of_iterations();
      if (why == Ending::stalled) return without_gain(why);
      if ((std::exchange(first_, aims_anew) && why == Ending::reached_target) || aims_anew) continue;
      if (latest_residual_ > before / 2) return without_gain(why);
    }
  }

 private:
  [[nodiscard]] const KrylovMethod& method() const {
    return fell_back_ && method_.fallback != nullptr ? *method_.fallback : method_;
  }

  /// Turns a cycle's result into a solution.
  void add_step(Real<T> sigma, Matrix<T>& step) const {
    combine<T>(1, latest_ ? *latest_ : x_, system_.sign * sigma, step);
  }

  /// From then on their residual is rounding, so the cycles need not have their columns. Returns ‖x‖.
  Length solve_boundary_rows() {
    combine<T>(1, b_, 0, r_);
    change_entries("boundary", *system_.boundary, r_, [](T entry, T b) { return entry != T(0) ? b / entry : T(0); });
    change_entries("boundary", *system_.boundary, x_, [](T entry, T x) { return entry != T(0) ? T(0) : x; });
    combine<T>(1, r_, 1, x_);
    return wide_norm(x_);
  }

  /// Returns the result, unless double precision must go on.
  std::optional<SolveResult> refine_in_single() {
    for (; in_single_; ++restarts_) {
      const Length before = latest_residual_;
      const Ending why = improve(attempt(false, limit_ - iterations_, checkpoint_), false);
      if (options_.fixed_iterations && iterations_ == limit_) return ending(Status::fixed_iterations);
      in_single_ = why == Ending::reached_target && latest_residual_ <= before / 10;
      tighten();
      if (why == Ending::stopped) return stopped();
      if (residual_ <= target_ && !options_.fixed_iterations) return ending(Status::converged);
    }
    if (system_.single) system_.single->fell_short = true;
    return std::nullopt;
  }

  /// If x meets the target, makes the measure as strict as x's size demands. Returns whether that changed it.
  bool tighten() {
    if (residual_ > target_ || !measure_.tighten_for(x_, r_, target_, relative_tolerance<T>(options_))) return false;
    latest_.reset();
    latest_residual_ = residual_ = true_residual(x_);
    return true;
  }

  Attempt<T> prepare(bool first, Index most_iterations) {
    const Real<T> sigma = power_of_two_near<T>(latest_residual_);
    scale<T>(1 / sigma, r_);
    return {vector_like(b_), sigma, cycle_limits(first, sigma, most_iterations)};
  }

  /// Runs a cycle on r, and leaves the attempt's residual there.
  Attempt<T> attempt(bool first, Index most_iterations, CheckpointStore* checkpoint) {
    Attempt<T> next = prepare(first, most_iterations);
    bool refining = latest_.has_value();
    CheckpointScope scope(checkpoint, "refinement");
    scope.keep("refining", refining);
    if (refining && !latest_) latest_ = vector_like(b_);
    if (refining) scope.keep("x", *latest_);
    const auto run_on = [&]<Scalar U>(const System<U>& system, Matrix<U>& r, Matrix<U>& step) {
      const auto so_far = [&] {
        Matrix<T> sum = vector_like(b_);
        if constexpr (std::is_same_v<U, T>) {
          combine<T>(1, step, 0, sum);
        } else {
          convert_vector(system_.single->scale, step, sum);
        }
        add_step(next.sigma, sum);
        return sum;
      };
      const auto monitor = [&](Index /*column*/, const Progress& state) {
        std::optional<ScopedValue<std::function<Matrix<T>()>>> offer;
        if (system_.so_far != nullptr) offer.emplace(*system_.so_far, so_far);
        return hear(next, state);
      };
      CycleRequest<U> request{system, r, step, {next.limits}, monitor, checkpoint, bool{options_.stop}};
      if constexpr (std::is_same_v<U, T>) request.row_weights = measure_.row_weights();
      return method().run(request).front();
    };
    if (in_single_) {
      const SingleSystem<T>& single = *system_.single;
      Matrix<Single<T>> r = make_matrix<Single<T>>(b_.tiles().shared_context(), single.system.vectors);
      Matrix<Single<T>> step = vector_like(r);
      convert_vector(1, r_, r);
      const CycleResult cycle = run_on(single.system, r, step);
      convert_vector(single.scale, step, next.x);
      take_step(next, cycle);
    } else {
      take_step(next, run_on(system_, r_, next.x));
    }
    next.residual = true_residual(next.x);
    return next;
  }

  /// If the cycle ran off along A's null space, runs it again up to its best iteration, and takes that instead.
  void retreat_if_singular(Attempt<T>& next, bool first) {
    const std::optional<Index> best = next.cycle.best_before_null_direction;
    if (!best || *best > limit_ - iterations_ || next.cycle.ending == Ending::stopped) return;
    true_residual(latest_ ? *latest_ : x_);
    ++restarts_;
    Attempt<T> earlier = attempt(first, *best, nullptr);
    const bool is_stopped = earlier.cycle.ending == Ending::stopped;
    is_singular_ = !(4 * next.residual < earlier.residual);  // or that direction was of use after all
    if (is_singular_ || is_stopped) {
      next = std::move(earlier);
    } else {
      true_residual(next.x);
    }
  }

  /// Sets r to b − A x, and returns its size.
  Length true_residual(const Matrix<T>& x, Product product = Product::needed) {
    const bool x_is_zero = product == Product::zero;
    if (normal_residual_) {
      noise_ = normal_residual_(x_is_zero ? nullptr : &x, r_);
    } else {
      if (product == Product::needed) (system_.exact_a ? system_.exact_a : system_.a)->apply(x, r_);
      combine<T>(1, b_, x_is_zero ? 0 : -1, r_);
    }
    last_plain_ = x_is_zero ? norm_b_ : wide_norm(r_);
    return x_is_zero ? norm_b_ : measure_.of(r_, last_plain_);
  }

  [[nodiscard]] CycleLimits cycle_limits(bool first, Length sigma, Index left) const {
    const bool is_fixed = options_.fixed_iterations.has_value();
    // Single precision aims no lower than it can follow, and leaves iterations for double.
    const CycleAim<Length> coarse{latest_residual_, 0.9 * target_, 16 * epsilon<float> * latest_residual_,
                                  epsilon<float>};
    const CycleAim<Length> aim{latest_residual_, target_, noise_, epsilon<T>};
    CycleLimits limits = in_single_ ? coarse.limits(sigma, is_fixed ? left : left / 2, true, is_fixed)
                                    : aim.limits(sigma, left, first, is_fixed);
    if (!in_single_ || system_.single->system.inverse_diagonal)
      measure_.apply_to(limits, in_single_ ? system_.single->scale : 1);
    limits.patience = system_.patience;
    return limits;
  }

  /// Keeps the attempt's solution if that is better.
  Ending improve(Attempt<T> next, bool first) {
    const bool is_final_method = method().fallback == nullptr && !in_single_ && !options_.fixed_iterations;
    // Without a preconditioner, an uneven diagonal alone makes some directions look flat.
    const bool is_scaled = !system_.inverse_diagonal || system_.weights || system_.preconditioner;
    if (is_final_method && is_scaled && !normal_residual_ && !(next.residual <= target_))
      retreat_if_singular(next, first);
    const Ending why = next.cycle.ending;
    const bool is_cut_short = why == Ending::out_of_iterations || why == Ending::stopped;
    // CG's error shrinks in the norm of A even while the residual grows, so a first cycle that did not break down is
    // progress to build on.
    const bool sound = first && !system_.is_general && !is_singular_ && std::isfinite(next.residual) &&
                       (why == Ending::reached_target || why == Ending::drifted || is_cut_short);
    if (next.residual < residual_ || (sound && is_cut_short)) {
      combine<T>(1, next.x, 0, x_);
      residual_ = next.residual;
      plain_residual_ = last_plain_;
    }
    if (next.residual < latest_residual_ || sound) {
      latest_ = std::move(next.x);
      latest_residual_ = next.residual;
    } else {
      true_residual(latest_ ? *latest_ : x_);
    }
    return std::isfinite(next.residual) || why != Ending::reached_target ? why : Ending::out_of_range;
  }

  [[nodiscard]] double relative() const { return static_cast<double>(plain_residual_ / norm_b_); }

  [[nodiscard]] SolveResult ending(Status status, std::string message = {}) const {
    return {status, iterations_, relative(), std::move(message), condition_, restarts_};
  }

  [[nodiscard]] SolveResult overflow() const {
    return ending(Status::not_finite,
                  fmt::format("the solution or a product with A leaves the range of {}; rescale A and b{}",
                              name_of(scalar_type<T>), sizeof(Real<T>) == 4 ? ", or use double precision" : ""));
  }

  [[nodiscard]] SolveResult not_definite(Ending why) const {
    if (why == Ending::bad_preconditioner) {
      return ending(Status::not_positive_definite,
                    "the preconditioner is not positive definite; try another one, or none");
    }
    return ending(Status::not_positive_definite,
                  fmt::format("A is not positive definite: iteration {} met a direction p with p'Ap <= 0, so A is "
                              "indefinite, or singular in this precision; use solve, which picks another method",
                              iterations_ + 1));
  }

  [[nodiscard]] SolveResult out_of_iterations() const {
    return ending(Status::max_iterations, out_of_iterations_message(relative(), iterations_, system_.remedy));
  }

  [[nodiscard]] SolveResult stopped() const {
    if (residual_ <= target_ && !options_.fixed_iterations) return ending(Status::converged);
    return ending(Status::stopped, stopped_message(relative(), iterations_));
  }

  [[nodiscard]] SolveResult outside_range() const {
    return ending(options_.method == Method::automatic && !normal_residual_ ? Status::singular : Status::stagnated,
                  outside_range_message(scalar_type<T>, relative()));
  }

  [[nodiscard]] SolveResult without_gain(Ending why) const {
    if (why == Ending::out_of_range) return overflow();
    if (why == Ending::zero_pivot || why == Ending::zero_step || why == Ending::singular)
      return ending(Status::breakdown, breakdown_message(why, relative(), iterations_));
    if (system_.is_general && (why == Ending::stalled || why == Ending::diverged))
      return ending(Status::stagnated, no_gain_message(relative(), iterations_, system_.remedy));
    const Stall stall{
        .type = scalar_type<T>,
        .relative_residual = relative(),
        .scaled_residual = static_cast<double>(residual_ / norm_b_),
        .tolerance = static_cast<double>(target_ / norm_b_),
        .least_squares = bool{normal_residual_},
        .lacks_scaling = !system_.is_general && system_.inverse_diagonal && !system_.weights && !system_.preconditioner,
        .nearly_hermitian = system_.nearly_hermitian};
    return ending(Status::stagnated, stall.message());
  }

  const System<T>& system_;
  const KrylovMethod& method_;
  const Matrix<T>& b_;
  Matrix<T>& x_;
  const SolveOptions& options_;
  Index column_;
  CheckpointStore* checkpoint_;
  NormalResidual<T> normal_residual_;
  Matrix<T> r_;
  Length norm_b_;
  Length target_;
  Index limit_;
  ResidualMeasure<T> measure_;
  Length residual_ = 0;        // of x, the best solution
  Length plain_residual_ = 0;  // its ‖b − A x‖
  Length last_plain_ = 0;      // ‖r‖
  /// The next cycle is the first, or the first since the measure was tightened.
  bool first_ = true;
  bool fell_back_ = false;
  bool is_singular_ = false;
  /// What the next cycle builds on, if no longer x. Between cycles, r is its residual.
  std::optional<Matrix<T>> latest_;
  Length latest_residual_ = 0;
  Length noise_ = 0;
  bool in_single_ = system_.single != nullptr;
  Index iterations_ = 0;
  Index restarts_ = 0;
  double condition_ = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace startile::detail
