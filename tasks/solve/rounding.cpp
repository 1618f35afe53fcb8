#include "tasks/solve/rounding.hpp"

#include "config/message.hpp"
#include "tasks/krylov/residual_measure.hpp"

namespace startile::detail {
namespace {

/// If a step of refinement would change x by this part of itself, x has no digit to trust.
constexpr double most_error = 0.05;
/// A residual that is all rounding counts as converged up to here, unless the caller has named a tolerance.
constexpr double most_forgiven = 1e-4;

}  // namespace

template <Scalar T>
std::optional<SolveResult> judge_by_rounding(const System<T>& system, const Matrix<T>& b, const Matrix<T>& x,
                                             const SolveOptions& options, SolveResult result) {
  const bool has_converged = result.status == Status::converged;
  if (result.status != Status::stagnated && !(has_converged && system.inverse && result.iterations > 0))
    return std::nullopt;
  const std::string_view type = name_of(scalar_type<T>);
  const char* or_wider = sizeof(Real<T>) == sizeof(float) ? "use double precision, " : "";
  SystemOperator<T>& a = *(system.exact_a ? system.exact_a : system.a);
  const ResidualMeasure<T> measure(system, b, true);
  const auto relative = [&, norm_b = wide_norm(b)](const Matrix<T>& v) {
    return static_cast<double>(measure.of(v, wide_norm(v)) / norm_b);
  };

  Matrix<T> change = vector_like(x);
  Matrix<T> noise = vector_like(x);
  add_randomly(epsilon<T>, x, change);
  a.apply(change, noise);
  const double level = relative(noise);
  const bool fits_surely = has_converged && level <= std::max(most_forgiven, 1e5 * epsilon<T>);
  double misfit = 0;
  double error = system.inverse ? system.inverse->first_error.value_or(NAN) : 0;
  if (!fits_surely || std::isnan(error)) {
    Matrix<T> r = vector_like(x);
    a.apply(x, r);
    combine<T>(1, b, -1, r);
    misfit = relative(r);
    if (const long double size = std::max(wide_norm(r), wide_norm(noise)); system.inverse && size > 0) {
      const Real<T> sigma = power_of_two_near<T>(size);
      add_randomly(2, noise, r, 1);
      scale<T>(1 / sigma, r);
      system.inverse->apply(r, change);
      error = static_cast<double>(sigma * wide_norm(change) / wide_norm(x));
      if (fits_surely) system.inverse->first_error = error;
    }
  }

  const bool is_singular = system.inverse && (system.inverse->null_pivots > 0 || error > most_error);
  const bool is_rounding = misfit <= 16 * level;
  if (is_singular && !fits_surely && !(is_rounding && misfit < 1e3 * epsilon<T>)) {
    result.status = Status::singular;
    result.message = fmt::format(
        "A is singular in {}, and no x that it can hold fits b; {}look for a missing or repeated equation, or fit b "
        "with "
        "the method cgls",
        type, or_wider);
  } else if (is_singular && has_converged) {
    result.message =
        fmt::format("A is singular or nearly so in {}: x fits b, but very different ones fit as well", type);
  } else if (!has_converged && is_rounding && misfit <= most_forgiven && !options.rtol && options.atol == 0) {
    result.status = Status::converged;
    result.message =
        fmt::format("the relative residual is {:.2g}, which is as low as rounding x to {} allows for this A",
                    result.relative_residual, type);
  }
  return is_rounding || system.inverse ? std::optional(result) : std::nullopt;
}

#define INSTANTIATE(T)                                                                                        \
  template std::optional<SolveResult> judge_by_rounding(const System<T>&, const Matrix<T>&, const Matrix<T>&, \
                                                        const SolveOptions&, SolveResult);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
