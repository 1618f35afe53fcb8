#include "tasks/factors/verdict.hpp"

#include "tasks/krylov/endings.hpp"

namespace startile::detail {
namespace {

/// A residual that is all rounding counts as converged up to here, unless the caller has named a tolerance.
constexpr double most_forgiven_residual = 0.1;

constexpr const char* singular_advice = "look for a missing or repeated equation, or fit b with the method qr";

std::string growth_message(double growth) {
  return fmt::format("the entries of LU's factors grew {:.1g} times, which may spoil their solves; take the method qr",
                     growth);
}

/// Empty if there is nothing to warn of.
std::string warning_on(const ColumnError& error, const FactorFindings& a) {
  const std::string_view type = name_of(a.type);
  if (a.rank && *a.rank < a.order) {
    return fmt::format("A {} rank {} of {} in {}: x is the shortest of many that fit b equally well",
                       a.singular_column ? "is singular, with" : "has", *a.rank, a.order, type);
  }
  if (a.singular_column) {
    return fmt::format("A is singular or nearly so in {}, at column {}: x fits b, but very different ones fit as well",
                       type, *a.singular_column + 1);
  }
  if (a.growth) return growth_message(*a.growth);
  // What a fit leaves of b adds an error that goes with the square of the condition number.
  const double bound = a.condition * a.epsilon * (1 + (a.is_fit ? a.condition * error.misfit : 0));
  if (bound > a.doubtful_error) {
    const auto digits = static_cast<Index>(std::max(0.0, -std::log10(bound)));
    return fmt::format("A is ill-conditioned for {}: its condition number is about {:.1g}, so x may have {} right",
                       type, a.condition, digits == 0 ? "no digit" : "only " + counted(digits, "digit"));
  }
  if (error.shortfall <= 1 || a.is_fit) return {};
  return fmt::format("the relative residual is {:.2g}, which is as low as rounding x to {} allows for this A",
                     error.relative_residual, type);
}

}  // namespace

SolveResult verdict_on(const ColumnError& error, const Refined& refined, const FactorFindings& a,
                       const SolveOptions& options) {
  const double residual = error.relative_residual;
  const auto ending = [&](Status status, std::string message) {
    return SolveResult{status, refined.iterations, residual, std::move(message), a.condition};
  };
  const std::string_view type = name_of(a.type);
  const bool is_stable = error.backward_error <= a.stable_error;
  const bool is_forgiven =
      is_stable && !options.rtol && options.atol == 0 && (a.is_fit || residual <= most_forgiven_residual);
  // An x so large that rounding it would change b fits only by luck.
  const bool is_lucky = a.epsilon * error.cancellation > std::max(1e-4, 1e5 * a.epsilon);
  const bool fits = (error.shortfall <= 1 || is_forgiven) && !(a.singular_column && !a.is_fit && is_lucky);

  if (refined.ending == Status::fixed_iterations) return ending(refined.ending, {});
  if (fits) return ending(Status::converged, warning_on(error, a));
  if (refined.ending == Status::stopped) return ending(refined.ending, stopped_message(residual, refined.iterations));
  if (refined.ending == Status::max_iterations)
    return ending(refined.ending, fmt::format("the relative residual is {:.2g} after {}; allow more", residual,
                                              counted(refined.iterations, "iteration")));
  if (a.singular_column && !a.is_fit && !(is_stable && !is_lucky && (options.rtol || options.atol > 0))) {
    return ending(
        Status::singular,
        fmt::format(
            "A is singular in {}: column {} depends on those before it (counting from 1), and no x fits b; {}{}", type,
            *a.singular_column + 1, a.epsilon > 1e-10 ? "use double precision, " : "", singular_advice));
  }
  if (a.growth)
    return ending(std::isfinite(residual) ? Status::stagnated : Status::not_finite, growth_message(*a.growth));
  if (!std::isfinite(error.backward_error + residual) || error.cancellation == 0)
    return ending(Status::not_finite,
                  fmt::format("the solution or its product with A leaves the range of {}; rescale A and b", type));
  return ending(
      Status::stagnated,
      fmt::format("the relative residual is {:.2g}, and {}", residual,
                  is_stable ? fmt::format("rounding in {} allows no less for this A; loosen the tolerance", type)
                            : "refinement does not lower it; rescale A's rows and columns, or try another method"));
}

std::string zero_pivot_message(Index column) {
  return fmt::format("A is singular: column {} has no pivot (counting from 1), so it depends on those before it; {}",
                     column + 1, singular_advice);
}

}  // namespace startile::detail
