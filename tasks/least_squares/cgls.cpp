// Least squares as CG on the normal equations, which lets one pass over A serve both products. The recurrence alone
// would lose digits with the square of A's condition; the cycles of refinement regain them from b − A x.
#include "tasks/least_squares/cgls.hpp"

#include <cfloat>

#include "codelets/least_squares/small_cgls.hpp"
#include "config/message.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/endings.hpp"
#include "tasks/least_squares/batches.hpp"
#include "tasks/least_squares/corrections.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/diagnosis.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
std::vector<ColumnOutcome> solve_fused(const NormalEquations<T>& equations, const Matrix<T>& b, Matrix<T>& x,
                                       const SolveOptions& options) {
  const SmallArguments arguments{equations.scale,
                                 equations.squared_damping,
                                 relative_tolerance<T>(options),
                                 options.atol * equations.scale,
                                 equations.noise,
                                 iteration_limit(options, x.rows()),
                                 options.fixed_iterations.has_value()};
  // A batch has no more entries than the panel, unless a GPU needs many columns to fill it.
  const Context& context = b.tiles().context();
  const Index widest = context.all_keep_to_gpus() && context.scratch() == nullptr
                           ? std::max<Index>(1, (Index{1} << 22U) / std::max(b.rows(), x.rows()))
                           : std::min<Index>({32, b.rows(), x.rows()});
  const Index workers = context.all_keep_to_gpus() ? context.cuda_workers() : context.cpu_workers();
  return solve_in_batches(
      b, x, std::min(widest, ceil_div(b.cols(), workers)),
      [&](const Tile<T>& right_sides, const Tile<T>& solutions, const Tile<ColumnOutcome>& outcomes) {
        submit<T>(small_cgls_codelet(), arguments, *equations.panel, right_sides, solutions, outcomes);
      });
}

SolveResult result_of(const ColumnOutcome& outcome, const SolveOptions& options) {
  SolveResult result{Status::converged, static_cast<Index>(outcome.iterations), outcome.relative_residual};
  if (outcome.ending == ColumnOutcome::converged) return result;
  result.status = options.fixed_iterations ? Status::fixed_iterations : Status::max_iterations;
  if (!options.fixed_iterations)
    result.message = out_of_iterations_message(result.relative_residual, result.iterations, least_squares_remedy);
  return result;
}

/// A fixed number of iterations is for timing, and claims no accuracy.
template <Scalar T>
bool is_uneven(const NormalEquations<T>& equations, const SolveOptions& options) {
  return equations.system.inverse_diagonal && !options.fixed_iterations;
}

/// The normal equations for one right-hand side, which is scaled to a norm near 1 as A is.
template <Scalar T>
class ScaledColumn {
 public:
  ScaledColumn(const NormalEquations<T>& equations, const std::optional<Independence>& independence, const Matrix<T>& b,
               Index column)
      : equations_(equations),
        independence_(independence),
        b_(make_matrix<T>(b.tiles().shared_context(), equations.measurements)),
        right_side_(make_matrix<T>(b.tiles().shared_context(), equations.system.vectors)),
        squares_(b_.tiles()) {
    copy_column(b, column, b_, 0);
    const long double length = wide_norm(b_);
    factor_ = length > 0 ? 1 / power_of_two_near<T>(length) : 1;
    misfit_ = length_ = static_cast<double>(length * factor_);
    if (right_side_.rows() > 0)
      equations.products->residual(vector_like(right_side_), b_, factor_, right_side_, squares_);
  }

  LeastSquaresResult solve(Matrix<T>& x, Index column, SolveOptions options) {
    Matrix<T> unknowns = vector_like(right_side_);
    copy_column(x, column, unknowns, 0);
    const int exponent = std::ilogb(factor_) - std::ilogb(equations_.scale);
    scale_by_power_of_two(exponent, unknowns);
    options.atol =
        static_cast<double>(std::min<long double>(1.0L * options.atol * equations_.scale * factor_, DBL_MAX));

    LeastSquaresResult result{solve_scaled(unknowns, column, options)};
    if (result.status != Status::converged) {  // the last residual may have been that of a worse solution
      Matrix<T> unused = vector_like(right_side_);
      find_residual(&unknowns, unused);
    }
    result.residual_norm = misfit_ / factor_;
    result.condition_estimate = std::sqrt(result.condition_estimate);

    const long double scaled_length = wide_norm(unknowns);
    scale_by_power_of_two(-exponent, unknowns);
    if (!(std::abs(std::ldexp(wide_norm(unknowns), exponent) - scaled_length) <= 16 * epsilon<T> * scaled_length)) {
      result.status = Status::not_finite;
      result.message = fmt::format("the solution leaves the range of {}; rescale A or b", name_of(scalar_type<T>));
      return result;
    }
    copy_column(unknowns, 0, x, column);
    return result;
  }

 private:
  SolveResult solve_scaled(Matrix<T>& x, Index column, SolveOptions options) {
    const NormalResidual<T> residual = std::bind_front(&ScaledColumn::find_residual, this);
    const auto iterate = [&] {
      return solve_column(equations_.system, cg_method(options.variant), right_side_, x, options, column, residual);
    };
    if (!is_uneven(equations_, options)) return iterate();
    const double rtol = relative_tolerance<T>(options);
    const long double length = wide_norm(right_side_);
    if (length == 0 || (options.atol > 0 && options.atol >= rtol * length)) return iterate();
    if (independence_) {
      // An earlier release made no corrections, so its checkpoint is of the plain iteration.
      const Index before =
          options.checkpoint != nullptr && options.checkpoint->store().awaits("column") ? iterate().iterations : 0;
      SolveResult result = solve_by_corrections(equations_, *independence_, length, x, options, column, residual);
      result.iterations += before;
      return result;
    }
    // A row's say in the normal equations falls with the square of its size.
    options.rtol = rtol * static_cast<double>(std::pow(std::min(1.0L, even_spread<T> / equations_.row_spread), 2));
    SolveResult result = iterate();
    const bool is_beyond_rounding = *options.rtol < std::min(rtol, epsilon<T>);
    if (*options.rtol < rtol &&
        (result.status == Status::stagnated || (result.status == Status::converged && is_beyond_rounding))) {
      result.status = Status::stagnated;
      result.message = uneven_rows_message(equations_.row_spread);
    }
    return result;
  }

  double find_residual(const Matrix<T>* x, Matrix<T>& r) {
    if (x == nullptr) {
      combine<T>(1, right_side_, 0, r);
      return equations_.noise * (misfit_ = length_);
    }
    equations_.products->residual(*x, b_, factor_, r, squares_);
    if (equations_.squared_damping != 0) combine<T>(-equations_.squared_damping, *x, 1, r);
    return equations_.noise * (misfit_ = std::sqrt(squares_.await_sum().front()[0]));
  }

  const NormalEquations<T>& equations_;
  const std::optional<Independence>& independence_;
  Matrix<T> b_;
  Matrix<T> right_side_;
  Reduction squares_;
  Real<T> factor_;
  double length_;
  double misfit_;  // ‖b − A x‖ for the last residual
};

}  // namespace

template <Scalar T>
CglsResult solve(const NormalEquations<T>& equations, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options) {
  CheckpointStore* checkpoint = store_of(options.checkpoint);
  if (equations.system.refusal) return {{*equations.system.refusal}};
  if (b.rows() == 0 && x.rows() == 0) return {{{}, 0}};
  // A refusal leaves all of x as it was. The fused task does that for a single column, and so saves it this pass.
  if (auto refusal = b.cols() > 1 ? refuse_not_finite(b, x) : std::nullopt) return {{*refusal}};

  const bool fuses = equations.panel && !is_uneven(equations, options) && !options.monitor && !options.stop &&
                     checkpoint == nullptr && options.variant == CgVariant::classic && b.cols() > 0;
  const std::vector<ColumnOutcome> outcomes =
      fuses ? solve_fused(equations, b, x, options) : std::vector<ColumnOutcome>(b.cols());
  CglsResult all;
  all.residual_norm = 0;
  for (const ColumnOutcome& outcome : outcomes) {
    all.fused_columns += outcome.ending != ColumnOutcome::unsolved ? 1 : 0;
    all.fused_iterations += static_cast<Index>(outcome.iterations);
    all.residual_norm = std::max(all.residual_norm, outcome.misfit);
  }
  if (auto refusal = b.cols() == 1 && all.fused_columns == 0 ? refuse_not_finite(b, x) : std::nullopt)
    return {{*refusal}};

  const auto independence = is_uneven(equations, options) ? test_independence(equations, options) : std::nullopt;
  CheckpointScope scope(checkpoint, "least_squares");
  scope.keep("residual_norm", all.residual_norm);
  static_cast<SolveResult&>(all) = for_each_column(x, checkpoint, [&](Index column) -> SolveResult {
    if (outcomes[column].ending != ColumnOutcome::unsolved) return result_of(outcomes[column], options);
    const LeastSquaresResult result = ScaledColumn<T>(equations, independence, b, column).solve(x, column, options);
    all.residual_norm = std::max(all.residual_norm, result.residual_norm);
    return static_cast<const SolveResult&>(result);
  });
  return all;
}

#define INSTANTIATE(T) \
  template CglsResult solve(const NormalEquations<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
