#include "tasks/solve/automatic.hpp"

#include "config/message.hpp"
#include "data/multigrid/coarsest.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/endings.hpp"

namespace startile::detail {
namespace {

/// A solve with multigrid, set-up included, costs about as much as this many iterations with Jacobi.
constexpr Index break_even = 250;
/// Jacobi may in any case read so many nonzeros, which takes a fraction of a second.
constexpr Index negligible_nonzeros = 500'000'000;
/// A matrix with fewer is so small that the choice hardly matters.
constexpr Index small_nonzeros = 20'000;
/// Where multigrid works, it has converged long before this. It stays if it has gained two digits by then,
/// or if Jacobi would need more iterations than one of its own costs. Those go with the root of the condition number.
constexpr Index multigrid_trial = 100;
constexpr double least_gain = 100;
constexpr double cost_of_cycle = 12;

/// Only where rows sum to almost zero are smooth errors slow to decay, and multigrid of any use.
template <Scalar T>
std::vector<Candidate> candidates_for(const SparseSetUp<T>& set_up) {
  using enum Preconditioner;
  const Candidate last{jacobi, "multigrid did not help"};
  const auto multigrid_first = [&](const char* reason) {
    return std::vector<Candidate>{{amg, reason, multigrid_trial}, last};
  };
  const Index nonzeros = set_up.matrix().nonzeros;
  const auto jacobi_first = [&](const char* reason, Index trial) {
    return std::vector<Candidate>{{jacobi, reason, std::max(trial, negligible_nonzeros / std::max<Index>(nonzeros, 1))},
                                  {amg, "Jacobi was slow", multigrid_trial},
                                  last};
  };
  const RowSums sums = set_up.verdict().row_sums;
  if (set_up.modes().block_size > 1 || set_up.modes().vectors)
    return multigrid_first("the nodes or the near-null space were given");
  if (sums.balanced < 0.01)
    return jacobi_first("hardly any rows sum to zero, so the system should be easy", 4 * break_even);
  if (nonzeros < small_nonzeros)
    return {{jacobi, "the system is small", 2 * break_even}, {amg, "Jacobi was slow", multigrid_trial}, last};
  if (sums.balanced < 0.5) return jacobi_first("most rows do not sum to zero, so the system may be easy", break_even);
  // In a uniform material, Jacobi needs 3 to 6 iterations for each unit of 1 / mean.
  const auto [least, most] = set_up.diagonal_range();
  if (sums.mean > 1.0 / 64 && most <= 16 * least)
    return jacobi_first("the diagonal is even and a boundary is never far, so the system should be easy",
                        2 * break_even);
  return multigrid_first("most rows sum to zero, as in diffusion");
}

/// Collective. For a multigrid that has not converged. A breakdown may be its own fault, whatever it had gained.
template <Scalar T>
bool has_helped(const SolveResult& result, double first_residual, const SparseSetUp<T>& set_up, const Matrix<T>& x) {
  const bool has_gained = least_gain * result.relative_residual < first_residual;
  if (result.status != Status::max_iterations) return has_gained && result.status == Status::stagnated;
  return has_gained || 2 / set_up.rayleigh_quotient(x) > cost_of_cycle * cost_of_cycle * result.condition_estimate;
}

}  // namespace

template <Scalar T>
AutomaticChoice<T>::AutomaticChoice(SparseSetUp<T>& set_up, std::optional<System<T>>& system)
    : set_up_(set_up), system_(system) {
  update();
}

template <Scalar T>
void AutomaticChoice<T>::update() {
  if (std::vector<Candidate> fresh = candidates_for(set_up_); fresh != candidates_ || has_failed_) {
    candidates_ = std::move(fresh);
    stage_ = 0;
    helps_ = has_failed_ = false;
    attempts_.clear();
  }
  set_up_current();
}

template <Scalar T>
std::optional<std::string> AutomaticChoice<T>::obstacle_to_multigrid() {
  try {
    set_up_.require_memory(Preconditioner::amg);
  } catch (const SystemError&) {
    return "there is too little memory for it";
  }
  const bool is_flat = set_up_.matrix().rows > most_direct_rows && set_up_.multigrid()->levels().size() == 1;
  return is_flat ? std::optional("it found no coarse level") : std::nullopt;
}

template <Scalar T>
void AutomaticChoice<T>::set_up_current() {
  const Clock::time_point start = Clock::now();
  const auto obstacle = current().kind == Preconditioner::amg ? obstacle_to_multigrid() : std::nullopt;
  if (!obstacle) system_ = set_up_.system(current().kind);
  spent_ = Clock::now() - start;
  if (obstacle) give_up(*obstacle, 0);
}

template <Scalar T>
void AutomaticChoice<T>::give_up(const std::string& ending, Index iterations) {
  attempts_.push_back({current().kind, ending, iterations, std::chrono::duration<double>(spent_).count()});
  ++stage_;
  helps_ = false;
  set_up_current();
}

template <Scalar T>
SolveResult AutomaticChoice<T>::solve_column(const KrylovMethod& method, const Matrix<T>& b, Matrix<T>& x,
                                             const SolveOptions& options, Index column) {
  Index iterations = 0;  // in the rounds that have ended
  Index restarts = 0;
  double first_residual = NAN;  // of this round
  const Index prepared = stage_;
  CheckpointScope scope(store_of(options.checkpoint), "auto");
  scope.keep("stage", stage_);
  scope.keep("helps", helps_);
  scope.keep("iterations", iterations);
  scope.keep("restarts", restarts);
  scope.keep("first_residual", first_residual);
  if (stage_ < 0 || stage_ >= std::ssize(candidates_))
    refuse("the checkpoint has a preconditioner that this run does not know");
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
    const bool is_on_trial = current().trial > 0 && !helps_ && !options.fixed_iterations;
    round.max_iterations = is_on_trial ? std::min(current().trial, limit - iterations) : limit - iterations;
    const Clock::time_point start = Clock::now();
    SolveResult result = detail::solve_column(*system_, method, b, x, round, column);
    spent_ += Clock::now() - start;
    const Index own = result.iterations;
    iterations = result.iterations += iterations;
    restarts = result.restarts += restarts;

    const bool is_slow = result.status == Status::max_iterations;
    const bool has_ended =
        result.status == Status::converged || result.status == Status::stopped || iterations == limit;
    const bool was_multigrid = is_multigrid_on_trial();
    const bool has_gained = !has_ended && was_multigrid && has_helped(result, first_residual, set_up_, x);
    if (!is_on_trial || has_ended || (!is_slow && (has_gained || !was_multigrid))) {
      const std::string remedy = current().kind == Preconditioner::amg ? system_->remedy : "try ic0";
      if (is_slow) result.message = out_of_iterations_message(result.relative_residual, iterations, remedy);
      has_failed_ = result.status == Status::not_positive_definite || result.status == Status::not_finite ||
                    result.status == Status::stagnated;
      return result;
    }
    helps_ = has_gained;
    if (helps_) continue;
    give_up(is_slow ? fmt::format("the relative residual was still {:.2g}", result.relative_residual)
                    : std::string(to_string(result.status)),
            own);
    was_multigrid ? combine<T>(1, before, 0, x) : combine<T>(1, x, 0, before);
  }
}

#define INSTANTIATE(T) template class AutomaticChoice<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
