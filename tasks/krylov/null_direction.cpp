#include "tasks/krylov/null_direction.hpp"

#include <algorithm>

namespace startile::detail {

// With M the preconditioner, pᴴM⁻¹p = rho s, where s starts at 1 and becomes 1 + beta s. So the Rayleigh quotient of a
// direction is 1 / (alpha s), and the largest 1 / alpha is near the largest eigenvalue.
std::optional<Index> best_before_null_direction(std::span<const double> coefficients, const CgState& last,
                                                double epsilon) {
  long double s = 1;
  long double rho = 1;
  long double least_rho = 1;
  double largest = 0;
  Index steps = 0;
  Index best = 0;
  for (std::size_t k = 0; k + 1 < coefficients.size(); k += 2) {
    const double alpha = coefficients[k];
    const double beta = coefficients[k + 1];
    if (!(alpha > 0)) continue;
    largest = std::max(largest, 1 / alpha);
    if (1 / (alpha * s) <= 4 * epsilon * largest) return best;
    ++steps;
    s = 1 + beta * s;
    rho *= beta;
    if (beta > 0 && rho < least_rho) std::tie(least_rho, best) = std::pair{rho, steps};
  }
  // Rounding can give such a direction a slightly negative curvature.
  const bool is_flat = last.ending == Ending::indefinite && -last.curvature / (last.rho * s) <= 64 * epsilon * largest;
  return is_flat || last.ending == Ending::diverged ? std::optional(best) : std::nullopt;
}

}  // namespace startile::detail
