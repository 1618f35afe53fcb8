#include "tasks/factors/factored.hpp"

#include "config/timeline/timeline.hpp"
#include "startile/tasks/generate.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// If a step of refinement changes x by this part of itself, x has no digit to trust.
constexpr double meaningless_error = 0.05;
/// Refinement from single precision pays only if each step gains this much.
constexpr double slowest_contraction = 0.2;
/// The seminormal equations must gain this much by their bound.
constexpr double slowest_seminormal = 1e-3;

bool is_seminormal(const Stage& stage, bool is_square) {
  return stage.method == Method::qr ? stage.in_single : !is_square;
}

}  // namespace

template <Scalar T>
Factored<T>::Factored(View<T> a, const LargestEntries& largest, const Stage& stage, CheckpointStore* checkpoint,
                      CheckpointScope* saved)
    : scaled(a, largest, stage.scaling), in_single(stage.in_single) {
  const bool seminormal = is_seminormal(stage, a.rows() == a.cols());
  factors = seminormal                   ? seminormal_factors(scaled, stage.in_single)
            : stage.method == Method::qr ? orthogonal_factors(scaled)
                                         : square_factors(scaled, stage.method == Method::cholesky, stage.in_single);
  saved != nullptr ? factors->keep(*saved) : void(bad_pivot = factors->make(checkpoint));
  if (bad_pivot) return;
  estimate_condition();
  rank = std::min(a.rows(), a.cols());
  if (!seminormal) {
    stage.method == Method::qr ? judge_rank() : judge_square();
    return;
  }
  const double contraction = 8 * condition * (stage.in_single ? epsilon<float> : condition * epsilon<T>);
  is_too_coarse = !(contraction <= slowest_seminormal);
  if (!is_too_coarse) least_steps = static_cast<Index>(std::ceil(std::log(epsilon<T>) / std::log(contraction)));
}

template <Scalar T>
void Factored<T>::estimate_condition() {
  const TracedPhase phase("condition estimate", Activity::checking);
  const bool wide = scaled.is_wide();
  const double of_inverse = estimate_norm<T>(std::bind_front(&Factors<T>::solve, factors.get()),
                                             wide ? Op::none : Op::adjoint, wide ? scaled.left : scaled.right);
  condition = std::isinf(of_inverse) ? HUGE_VAL : std::max(1.0, scaled.norm * of_inverse);
}

// The condition number is only a bound: a triangular or oddly scaled matrix may solve far better. So where that bound
// is bad, a trial decides.
template <Scalar T>
void Factored<T>::judge_square() {
  const double bound = condition * (in_single ? epsilon<float> : epsilon<T>);
  if (in_single) {
    is_too_coarse = bound > doubtful_error<float> && !(error_of_solves(1) <= slowest_contraction);
    return;
  }
  if (bound <= doubtful_error<T>) return;
  growth = excessive_growth();
  // A residual in the precision of the factors is all rounding then, so one probe may be lucky.
  is_singular = !growth && bound >= 0.25 && !(error_of_solves(3) <= meaningless_error);
  if (growth || is_singular) rank.reset();
}

template <Scalar T>
std::optional<double> Factored<T>::excessive_growth() {
  const double most = factors->growth();
  return most > 8 * static_cast<double>(scaled.a.rows()) ? std::optional(most) : std::nullopt;
}

template <Scalar T>
void Factored<T>::judge_rank() {
  const double level = rounding_level(scaled.a);
  if (condition * level < 0.1) return;
  if (std::exchange(rank, factors->reveal_rank(level * scaled.norm)) == rank) return;
  is_singular = scaled.a.rows() == scaled.a.cols();
  estimate_condition();
}

/// How much a step of refinement changes the solutions for random right-hand sides.
template <Scalar T>
double Factored<T>::error_of_solves(Index probes) {
  double most = 0;
  for (Index seed = 1; seed <= probes; ++seed) {
    Matrix<T> b = vector_like(scaled.left);
    generate_random(b, seed);
    const Matrix<T> x = factors->solve(Op::none, b);
    combine<T>(-1, scaled.times(Op::none, x), 1, b);
    const long double change = wide_norm(factors->solve(Op::none, b));
    const auto error = static_cast<double>(change / wide_norm(x));
    most = std::isfinite(error) ? std::max(most, error) : HUGE_VAL;
  }
  return most;
}

// Each column is brought to a length near 1, which keeps it in the range of single precision.
template <Scalar T>
Matrix<T> Factored<T>::solve(const Matrix<T>& b, std::span<const double> lengths) {
  std::vector<double> weights = weights_for<T>(lengths);
  const Matrix<T> inward = vector_beside(b, weights);
  for (double& weight : weights) weight = 1 / weight;
  const Matrix<T> outward = vector_beside(b, weights);
  return rescaled_matrix<T>(&scaled.right, factors->solve(Op::none, rescaled_matrix<T>(&scaled.left, b, &inward)),
                            &outward);
}

#define INSTANTIATE(T) template class Factored<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
