#include "tasks/least_squares/corrections.hpp"

#include <random>

#include "config/message.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/endings.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/scaled_norms.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// How far a cycle lowers its residual. Rounding leaves about ε of it in the null space, where CG would run away.
template <Scalar T>
double deepest_fall() {
  return std::pow(epsilon<T>, 0.75);
}

/// A part of x below this counts as right.
template <Scalar T>
double negligible() {
  return std::cbrt(epsilon<T>);
}

/// The norms of x with each entry times its column's scale, and as it is.
struct SolutionSize {
  long double scaled;
  long double plain;
};

template <Scalar T>
SolutionSize size_of_solution(const System<T>& system, const Matrix<T>& x) {
  const ScaledNorms norms = scaled_norms(*system.inverse_diagonal, x, true).front();
  return {norms[1], norms[2]};
}

/// Sets `step` to the solution of the normal equations for r, which it uses up, with the columns' scales as Jacobi's
/// weights. `hear` is told of each state and of the factor by which r was divided, and returns whether to stop.
template <Scalar T>
CycleResult find_correction(System<T> system, Matrix<T>& r, Matrix<T>& step, double fall, Index iterations,
                            const std::function<bool(const Progress&, double)>& hear = {},
                            CheckpointStore* checkpoint = nullptr, bool may_stop = false) {
  system.weights = system.inverse_diagonal;
  const long double size = scaled_norms(*system.weights, r).front()[1];
  const Real<T> sigma = size > 0 ? power_of_two_near<T>(size) : 1;
  scale<T>(1 / sigma, r);
  scale<T>(0, step);
  // No column's square exceeds this, so the scaled norm alone decides.
  constexpr double weight = 8;
  const auto goal = static_cast<double>(fall * size / sigma);
  const CycleLimits limits{.squared_target = weight * goal * goal,
                           .squared_divergence = 1 / (epsilon<T> * epsilon<T>),
                           .iterations = iterations,
                           .invariant_weight = weight};
  const auto monitor = [&](Index /*column*/, const Progress& state) { return hear && hear(state, sigma); };
  const CycleResult last =
      cg_method(CgVariant::classic).run<T>({system, r, step, {limits}, monitor, checkpoint, may_stop}).front();
  scale<T>(sigma, step);
  return last;
}

/// Entries between 1 and 2 in size, once each is multiplied by its column's scale.
template <Scalar T>
Matrix<T> random_solution(const Matrix<T>& inverse_squares) {
  Matrix<T> x = vector_like(inverse_squares);
  x.tiles().write_each_local([&](Index i, Index /*j*/) {
    const auto draw = [i](In<T> weights, Out<T> entries) {
      std::mt19937_64 random(i);
      for (int k = 0; k < entries.rows; ++k) {
        const double value = std::uniform_real_distribution(-1.0, 1.0)(random);
        entries[k] = static_cast<Real<T>>((value + std::copysign(1, value)) * std::sqrt(real_part(weights[k])));
      }
    };
    submit_on_host<In<T>, Out<T>>("random", draw, inverse_squares.tiles()(i), x.tiles()(i));
  });
  return x;
}

}  // namespace

// Corrections take the error down to its part in A's null space.
template <Scalar T>
std::optional<Independence> test_independence(const NormalEquations<T>& equations, const SolveOptions& options) {
  constexpr int most_corrections = 4;
  if (equations.rows < equations.used_columns && equations.squared_damping == 0) return std::nullopt;
  const System<T>& system = equations.system;
  Matrix<T> error = random_solution(*system.inverse_diagonal);
  Matrix<T> r = vector_like(error);
  Matrix<T> step = vector_like(error);
  double fall = std::clamp(relative_tolerance<T>(options), deepest_fall<T>(), 0.01);
  Index budget = iteration_limit(options, error.rows());
  for (Independence found{1}; found.corrections <= most_corrections; ++found.corrections) {
    system.a->apply(error, r);
    const CycleResult last = find_correction<T>(system, r, step, std::exchange(fall, deepest_fall<T>()), budget);
    found.condition = std::fmax(found.condition, last.condition);
    combine<T>(-1, step, 1, error);
    if (size_of_solution(system, error).scaled <= negligible<T>()) return found;
    if (last.ending == Ending::out_of_iterations) break;
    budget = found.corrections == 1 ? std::min(budget, std::max<Index>(1000, 5 * last.iterations))
                                    : budget - last.iterations;
  }
  return std::nullopt;
}

template <Scalar T>
SolveResult solve_by_corrections(const NormalEquations<T>& equations, const Independence& independence,
                                 long double norm_b, Matrix<T>& x, const SolveOptions& options, Index column,
                                 const NormalResidual<T>& residual) {
  const System<T>& system = equations.system;
  const double rtol = relative_tolerance<T>(options);
  const double accurate = std::max(rtol, negligible<T>());
  const Index limit = iteration_limit(options, x.rows());
  SolveResult result{.condition_estimate = independence.condition};
  double change = HUGE_VAL;  // that the last correction made, as a part of x
  CheckpointStore* checkpoint = store_of(options.checkpoint);
  CheckpointScope scope(checkpoint, "corrections");
  scope.keep("x", x);
  scope.keep("change", change);
  scope.keep("iterations", result.iterations);
  scope.keep("restarts", result.restarts);
  const auto hear = [&](const Progress& state, double sigma) {
    if (result.restarts > 0 && state.iterations == 0) return false;
    const auto relative = static_cast<double>(std::sqrt(state.squared_residual) * sigma / norm_b);
    return tell_monitors(x.tiles().context(), options, column, result.iterations + state.iterations, relative);
  };

  Matrix<T> r = vector_like(x);
  Matrix<T> step = vector_like(x);
  for (residual(&x, r);; ++result.restarts) {
    const CycleResult last = find_correction<T>(system, r, step, deepest_fall<T>(), limit - result.iterations, hear,
                                                checkpoint, bool{options.stop});
    result.iterations += last.iterations;
    const SolutionSize moved = size_of_solution(system, step);
    if (std::isfinite(moved.scaled)) combine<T>(1, step, 1, x);
    residual(&x, r);
    result.relative_residual = static_cast<double>(wide_norm(r) / norm_b);
    if (last.ending == Ending::stopped) {
      result.status = Status::stopped;
      result.message = stopped_message(result.relative_residual, result.iterations);
      return result;
    }
    if (last.ending == Ending::out_of_iterations) {
      result.status = Status::max_iterations;
      result.message = out_of_iterations_message(result.relative_residual, result.iterations, system.remedy);
      return result;
    }
    // An unknown whose column adds less to A x than rounding does has no right digit, however steady it is.
    const SolutionSize size = size_of_solution(system, x);
    const long double lost = epsilon<T> * size.scaled / equations.least_column;
    const double before = std::exchange(
        change, static_cast<double>(std::max(moved.scaled / size.scaled, std::max(moved.plain, lost) / size.plain)));
    if (result.restarts + 1 < independence.corrections) continue;
    if (change <= accurate && result.relative_residual <= rtol) {
      // What small rows add to the normal equations may be below rounding, and then no correction sees their misfit.
      if (equations.row_spread <= even_spread<T> || 2 * independence.condition * epsilon<T> < 1) return result;
      result.status = Status::stagnated;
      result.message = uneven_rows_message(equations.row_spread);
      return result;
    }
    if (result.restarts > 0 && !(change < before / 2)) break;
  }
  result.status = Status::stagnated;
  result.message = change <= accurate
                       ? fmt::format(
                             "the relative residual stalls at {:.2g}, above the {:.2g} asked for; loosen the "
                             "tolerance",
                             result.relative_residual, rtol)
                       : fmt::format(
                             "rounding in {} leaves x uncertain by {:.2g} of its size: some columns of A are "
                             "nearly dependent, or add too little to b; drop those, or subtract their means",
                             name_of(scalar_type<T>), change);
  return result;
}

#define INSTANTIATE(T)                                                                                               \
  template std::optional<Independence> test_independence(const NormalEquations<T>&, const SolveOptions&);            \
  template SolveResult solve_by_corrections(const NormalEquations<T>&, const Independence&, long double, Matrix<T>&, \
                                            const SolveOptions&, Index, const NormalResidual<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
