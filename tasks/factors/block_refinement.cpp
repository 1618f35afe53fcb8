#include "tasks/factors/block_refinement.hpp"

#include "config/timeline/timeline.hpp"
#include "startile/tasks/gemm.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {
namespace {

/// Measures the residuals of one block of right-hand sides. All calls are collective.
template <Scalar T>
class Residuals {
 public:
  Residuals(const Equilibrated<T>& scaled, const LargestEntries& largest, bool is_fit, const Matrix<T>& b,
            const SolveOptions& options)
      : b_(b), options_(options), scaled_(scaled), r_(laid_out_like<T>(scaled.a.matrix(), b.rows(), b.cols())) {
    require_copies(laid_out_like<T>(r_, std::max(b.rows(), scaled.a.cols()), b.cols()).tiles(), 4,
                   "refining the solutions");
    copy(b, r_);
    of_r_ = of_b_ = scaled_norms(scaled.left, r_);
    if (is_fit) {
      if (scaled.is_wide() || std::ranges::count(scaled.row_weights, 1.0) < b.rows())
        by_columns_.emplace(scaled.a, largest, Scaling::columns);
      std::vector<double> lengths;
      for (const ScaledNorms& norms : of_b_) lengths.push_back(static_cast<double>(norms[0]));
      side_weights_ = weights_for<T>(lengths);
    } else if (spread_of_sizes(largest.rows) > scaled_slack) {
      row_weights_ = vector_beside(r_, weights_for<T>(largest.rows));
    }
    goals_ = judged_norms();
  }

  /// b − A x for the last x that was measured, and its scaled lengths.
  [[nodiscard]] const Matrix<T>& r() const { return r_; }
  [[nodiscard]] std::vector<double> lengths() const {
    std::vector<double> scaled;
    for (const ScaledNorms& norms : of_r_) scaled.push_back(static_cast<double>(norms[2]));
    return scaled;
  }

  /// Null stands for zeros.
  std::vector<ColumnError> measure(const Matrix<T>* x) {
    const Equilibrated<T>& judge = by_columns_ ? *by_columns_ : scaled_;
    copy(b_, r_);
    if (x != nullptr) gemm<T>(-1, judge.a, *x, 1, r_);
    of_r_ = x != nullptr ? scaled_norms(scaled_.left, r_) : of_b_;
    const std::vector<ScaledNorms> found = x != nullptr ? judged_norms() : goals_;
    const std::vector<ScaledNorms> of_x =
        x != nullptr ? scaled_norms(judge.right, *x, true) : std::vector<ScaledNorms>(b_.cols());
    const auto ratio = [](long double part, long double whole) {
      return part == 0 ? 0 : static_cast<double>(part / whole);
    };
    const double rtol = relative_tolerance<T>(options_);
    const std::size_t kind = is_fit() ? 0 : 2;
    std::vector<ColumnError> errors;
    for (Index j = 0; j < b_.cols(); ++j) {
      const long double product = judge.norm * of_x[j][0];
      const long double size = product + of_b_[j][kind];
      double shortfall = ratio(found[j][0], std::max<long double>(rtol * goals_[j][0], options_.atol));
      // The weights are powers of two, which may be off by two on either side.
      if ((is_fit() || row_weights_) && rtol * goals_[j][0] > options_.atol)
        shortfall = std::max(shortfall, ratio(found[j][2], (is_fit() ? 1 : scaled_slack / 4) * rtol * goals_[j][2]));
      const double misfit = ratio(of_r_[j][kind], size);
      errors.push_back({ratio(found[j][0], goals_[j][0] > 0 ? goals_[j][0] : of_b_[j][0]), shortfall,
                        is_fit() ? ratio(found[j][2], judge.norm * size) : misfit, static_cast<double>(of_r_[j][0]),
                        ratio(product, of_b_[j][kind]), misfit});
    }
    return errors;
  }

 private:
  [[nodiscard]] bool is_fit() const { return !side_weights_.empty(); }

  /// Of r with its rows scaled to one size, or for a fit of Aᴴr with A's columns so. That product is taken of an r
  /// near 1, to stay in range.
  std::vector<ScaledNorms> judged_norms() {
    if (!is_fit()) return row_weights_ ? scaled_norms(*row_weights_, r_) : of_r_;
    const Matrix<T> weights = vector_beside(r_, side_weights_);
    const Matrix<T> r = rescaled_matrix<T, T>(nullptr, r_, &weights);
    const Matrix<T> normal = scaled_.unscaled_times(Op::adjoint, r);
    std::vector<ScaledNorms> norms = scaled_norms(by_columns_ ? by_columns_->right : scaled_.right, normal);
    for (Index j = 0; j < r_.cols(); ++j) {
      for (long double& norm : norms[j]) norm /= side_weights_[j];
    }
    return norms;
  }

  const Matrix<T>& b_;
  const SolveOptions& options_;
  const Equilibrated<T>& scaled_;
  /// For a fit whose factors have scaled rows.
  std::optional<Equilibrated<T>> by_columns_;
  std::vector<double> side_weights_;
  std::optional<Matrix<T>> row_weights_;
  Matrix<T> r_;
  std::vector<ScaledNorms> of_b_;
  std::vector<ScaledNorms> of_r_;
  std::vector<ScaledNorms> goals_;
};

/// A step costs little beside the factorisation, unless there are many columns.
template <Scalar T>
double backward_error_to_reach(const Factored<T>& factored, Index columns) {
  const View<T> a = factored.scaled.a;
  const bool is_cheap = columns <= std::max<Index>(32, std::min(a.rows(), a.cols()) / rows_per_right_side);
  return is_cheap || factored.in_single ? 2 * epsilon<T> : rounding_level(a);
}

}  // namespace

template <Scalar T>
Refined refine_together(Factored<T>& factored, const LargestEntries& largest, bool is_fit, const Matrix<T>& b,
                        Matrix<T>& x, const SolveOptions& options, Index iterations) {
  const TracedPhase phase("refinement");
  constexpr double least_gain = 3;
  const Index limit = iteration_limit(options, b.rows());
  const bool is_fixed = options.fixed_iterations.has_value();
  // At most 1 for a column that needs no further step. A tolerance of zero is never met, and must not hide the
  // progress.
  const auto excess = [aim = backward_error_to_reach(factored, b.cols())](const ColumnError& error) {
    const double shortfall = std::isinf(error.shortfall) ? 2 : error.shortfall;
    return std::isnan(error.backward_error) ? HUGE_VAL : std::max(error.backward_error / aim, shortfall);
  };
  const auto worst_excess = [&](const std::vector<ColumnError>& errors) {
    return excess(std::ranges::max(errors, {}, excess));
  };
  Residuals<T> residuals(factored.scaled, largest, is_fit, b, options);
  Matrix<T> best = laid_out_like<T>(residuals.r(), x.rows(), x.cols());
  copy(x, best);
  const bool has_guess = std::ranges::max(largest_entries<T>(best).cols) > 0;
  Refined refined{residuals.measure(has_guess ? &best : nullptr), iterations};
  const auto is_cut_short = [&] {
    bool stops = false;
    for (Index j = 0; j < b.cols() && (refined.iterations > iterations || iterations == 0); ++j)
      stops =
          tell_monitors(b.tiles().context(), options, j, refined.iterations, refined.columns[j].relative_residual) ||
          stops;
    if (refined.iterations >= limit) refined.ending = is_fixed ? Status::fixed_iterations : Status::max_iterations;
    if (stops) refined.ending = Status::stopped;
    return refined.ending != Status::converged;
  };
  const bool is_solved = !is_fixed && worst_excess(refined.columns) <= 1 && factored.least_steps == 1;
  if (is_cut_short() || (is_solved && (!has_guess || factored.rank == x.rows()))) return refined;
  if (has_guess) residuals.measure(nullptr);

  for (Index step = 1;; ++step) {
    Matrix<T> next = factored.solve(residuals.r(), residuals.lengths());
    if (step > 1) combine<T>(1, best, 1, next);
    std::vector<ColumnError> errors = residuals.measure(&next);
    const bool is_needed = step <= factored.least_steps || is_fixed;
    bool gains = false;
    for (Index j = 0; j < b.cols(); ++j)
      gains = gains ||
              (excess(errors[j]) > 1 && (is_needed || least_gain * excess(errors[j]) < excess(refined.columns[j])));
    const bool is_better = is_needed || worst_excess(errors) <= worst_excess(refined.columns);
    if (is_better) std::tie(best, refined.columns) = std::pair{std::move(next), std::move(errors)};
    ++refined.iterations;
    if (is_cut_short() || !is_better || !(gains || is_fixed || step < factored.least_steps)) break;
  }
  if (std::isfinite(worst_excess(refined.columns))) copy(best, x);
  return refined;
}

#define INSTANTIATE(T)                                                                                      \
  template Refined refine_together(Factored<T>&, const LargestEntries&, bool, const Matrix<T>&, Matrix<T>&, \
                                   const SolveOptions&, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
