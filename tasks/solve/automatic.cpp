#include "tasks/solve/automatic.hpp"

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/endings.hpp"
#include "tasks/krylov/methods.hpp"
#include "tasks/solve/rounding.hpp"
#include "tasks/vector/status.hpp"

namespace startile::detail {
namespace {

/// Multigrid stays if it has gained two digits in its trial, or if Jacobi would need more iterations than one of its
/// own costs. Those go with the root of the condition number.
constexpr double least_gain = 100;
constexpr double cost_of_cycle = 12;
/// Up to so many rows, a factorisation confirms what CG says of a singular matrix.
constexpr Index most_rows_to_confirm = 50'000;

/// Collective. For CG with a multigrid that has not converged. A breakdown may be its own fault, whatever it had
/// gained.
template <Scalar T>
bool has_helped(const SolveResult& result, double first_residual, const SetUp<T>& set_up, const Matrix<T>& x) {
  const bool has_gained = least_gain * result.relative_residual < first_residual;
  if (result.status != Status::max_iterations) return has_gained && result.status == Status::stagnated;
  return has_gained || 2 / set_up.rayleigh_quotient(x) > cost_of_cycle * cost_of_cycle * result.condition_estimate;
}

std::string ending_of(const SolveResult& result) {
  const bool was_slow = result.status == Status::max_iterations || result.status == Status::stagnated;
  return was_slow ? fmt::format("the relative residual was still {:.2g}", result.relative_residual)
                  : std::string(to_string(result.status));
}

}  // namespace

const KrylovMethod& recurrence_of(Method method, CgVariant variant) {
  return method == Method::cg         ? cg_method(variant)
         : method == Method::minres   ? minres_method()
         : method == Method::gmres    ? gmres_method()
         : method == Method::bicgstab ? bicgstab_method()
                                      : direct_method();
}

template <Scalar T>
AutomaticChoice<T>::AutomaticChoice(SetUp<T>& set_up, std::optional<System<T>>& system, Method method,
                                    Preconditioner kind)
    : set_up_(set_up), system_(system), method_(method), kind_(kind) {
  update();
}

template <Scalar T>
void AutomaticChoice<T>::update() {
  if (std::vector<Candidate> fresh = candidates_for(set_up_.traits(), method_, kind_);
      fresh != candidates_ || has_failed_) {
    candidates_ = std::move(fresh);
    stage_ = cost_of_factors_ = 0;
    helps_ = has_failed_ = false;
    attempts_.clear();
  }
  set_up_current();
}

template <Scalar T>
std::optional<std::string> AutomaticChoice<T>::try_to_set_up() {
  const Candidate& candidate = current();
  const bool is_multigrid = candidate.kind == Preconditioner::amg && kind_ == Preconditioner::automatic;
  try {
    if (is_multigrid && !set_up_.can_coarsen()) return "it found no coarse level";
    if (candidate.method == Method::direct && candidate.trial > 0) {
      cost_of_factors_ = set_up_.cost_of_factors();
      if (cost_of_factors_ > candidate.trial)
        return fmt::format("the factors would cost as much as {} iterations", cost_of_factors_);
    }
    System<T> system = set_up_.system(candidate.method, candidate.kind);
    if (system.refusal) return std::string(to_string(system.refusal->status));
    system_ = std::move(system);
    return std::nullopt;
  } catch (const SystemError& error) {
    return is_multigrid ? "there is too little memory for it" : error.what();
  }
}

template <Scalar T>
void AutomaticChoice<T>::set_up_current() {
  const TracedPhase phase("set-up", Activity::set_up);
  const Clock::time_point start = Clock::now();
  const bool is_last = stage_ + 1 == std::ssize(candidates_);
  const auto obstacle = is_last ? std::nullopt : try_to_set_up();
  if (is_last) system_ = set_up_.system(current().method, current().kind);
  spent_ = Clock::now() - start;
  if (obstacle) return give_up(*obstacle, 0, stage_ + 1);
  system_->takes_many = system_->takes_many && !has_alternatives();
}

template <Scalar T>
void AutomaticChoice<T>::give_up(const std::string& ending, Index iterations, Index next) {
  attempts_.push_back(
      {current().method, current().kind, ending, iterations, std::chrono::duration<double>(spent_).count()});
  stage_ = next;
  helps_ = false;
  set_up_current();
}

template <Scalar T>
auto AutomaticChoice<T>::run_current(const Matrix<T>& b, Matrix<T>& x, SolveOptions options, Index column,
                                     const Completion& complete) -> Round {
  const Candidate& candidate = current();
  // A solve gains about eight digits, and an iteration with ILU(0) costs several with Jacobi.
  const Index share = candidate.method == Method::cg ? 1 : candidate.method == Method::minres ? 8 : 32;
  const Index trial = helps_ || options.fixed_iterations
                          ? 0
                          : std::max(candidate.trial, candidate.races ? cost_of_factors_ / share : 0);
  if (candidate.method == Method::cg && trial > 0) options.max_iterations = std::min(trial, *options.max_iterations);
  system_->patience = trial;
  system_->restart = options.restart;
  const std::optional<System<T>> completed = complete ? std::optional(complete(*system_)) : std::nullopt;
  const System<T>& system = completed ? *completed : *system_;

  const Clock::time_point start = Clock::now();
  const SolveResult result =
      detail::solve_column(system, recurrence_of(candidate.method, options.variant), b, x, options, column);
  const auto verdict =
      method_ == Method::automatic || system.inverse ? judge_by_rounding(system, b, x, options, result) : std::nullopt;
  spent_ += Clock::now() - start;
  return {verdict.value_or(result),
          verdict || system.inverse || result.status == Status::converged || result.status == Status::stopped};
}

template <Scalar T>
std::optional<Index> AutomaticChoice<T>::stage_after(const SolveResult& result, double first_residual,
                                                     const Matrix<T>& x) {
  const Candidate& candidate = current();
  const bool is_slow = result.status == Status::max_iterations;
  const auto next = [&](Method method) {
    const auto found = std::find_if(candidates_.begin() + stage_ + 1, candidates_.end(),
                                    [&](const Candidate& other) { return other.method == method; });
    return found != candidates_.end() ? std::optional<Index>(found - candidates_.begin()) : std::nullopt;
  };
  if (candidate.method != Method::cg) return candidate.trial > 0 ? std::optional(stage_ + 1) : std::nullopt;
  if (candidate.kind == Preconditioner::amg && candidate.trial > 0 && !helps_) {
    if (!has_helped(result, first_residual, set_up_, x)) return stage_ + 1;
    if (!is_slow) return next(Method::direct);
    const Candidate& after = candidates_[stage_ + 1];
    try {
      if (after.method == Method::direct && set_up_.cost_of_factors() <= after.trial) return stage_ + 1;
    } catch (const SystemError&) {  // then multigrid is the best there is
    }
    return stage_;
  }
  if (is_slow) return stage_ + 1;
  if (result.status == Status::not_positive_definite) return next(Method::minres);
  return result.status != Status::singular || x.rows() <= most_rows_to_confirm ? next(Method::direct) : std::nullopt;
}

template <Scalar T>
SolveResult AutomaticChoice<T>::solve_column(const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                                             Index column, const Completion& complete) {
  if (!has_alternatives()) return run_current(b, x, options, column, complete).result;
  Index iterations = 0;  // in the rounds that have ended
  Index restarts = 0;
  double first_residual = NAN;  // of this round
  const Index prepared = stage_;
  CheckpointScope scope(store_of(options.checkpoint), "auto");
  scope.keep("stage", stage_);
  scope.keep("helps", helps_);
  scope.keep("cost_of_factors", cost_of_factors_);
  scope.keep("iterations", iterations);
  scope.keep("restarts", restarts);
  scope.keep("first_residual", first_residual);
  if (stage_ < 0 || stage_ >= std::ssize(candidates_))
    refuse("the checkpoint has a method or preconditioner that this run does not know");
  if (stage_ != prepared) set_up_current();
  // A multigrid that fails can leave x far out along a near-null vector, so the next candidate starts where it did.
  Matrix<T> before = vector_like(x);
  const auto is_multigrid_on_trial = [&] {
    return current().kind == Preconditioner::amg && !helps_ && !options.fixed_iterations;
  };
  if (!scope.resumes() && is_multigrid_on_trial()) combine<T>(1, x, 0, before);
  scope.keep("x", before, [&](Index /*i*/, Index /*j*/) { return is_multigrid_on_trial(); });

  SolveOptions round = options;
  round.monitor = [&](Index /*column*/, Index iteration, double residual) {
    if (iteration == 0) first_residual = residual;
    if (options.monitor && (iteration > 0 || iterations == 0))
      options.monitor(column, iterations + iteration, residual);
  };
  if (options.stop) {
    round.stop = [&](Index /*column*/, Index iteration, double residual) {
      return (iteration > 0 || iterations == 0) && options.stop(column, iterations + iteration, residual);
    };
  }
  for (const Index limit = iteration_limit(options, b.rows());; ++restarts) {
    round.max_iterations = limit - iterations;
    auto [result, is_final] = run_current(b, x, round, column, complete);
    const Index own = result.iterations;
    iterations = result.iterations += iterations;
    restarts = result.restarts += restarts;

    const bool has_ended = is_final || iterations == limit || options.fixed_iterations;
    const std::optional<Index> next = has_ended ? std::nullopt : stage_after(result, first_residual, x);
    if (!next) {
      const std::string remedy = current().method != Method::cg             ? "take the method direct"
                                 : current().kind == Preconditioner::jacobi ? "try ic0"
                                                                            : system_->remedy;
      if (result.status == Status::max_iterations)
        result.message = out_of_iterations_message(result.relative_residual, iterations, remedy);
      has_failed_ = is_worse(result.status, Status::max_iterations);
      return result;
    }
    const bool was_multigrid = is_multigrid_on_trial();
    helps_ = *next == stage_;
    if (helps_) continue;
    give_up(ending_of(result), own, *next);
    was_multigrid ? combine<T>(1, before, 0, x) : combine<T>(1, x, 0, before);
    // An iteration that failed may have left x so large that correcting it would cost digits.
    if (system_->inverse) scale<T>(0, x);
  }
}

#define INSTANTIATE(T) template class AutomaticChoice<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
