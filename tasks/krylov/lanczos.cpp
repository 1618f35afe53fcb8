#include "tasks/krylov/lanczos.hpp"

#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

namespace startile::detail {

double Lanczos::condition() const {
  std::vector<double> diagonal;
  std::vector<double> beside;
  double first_alpha = 0;
  double carried = 0;
  for (std::size_t k = 0; k + 1 < coefficients.size(); k += 2) {
    const double alpha = coefficients[k];
    const double beta = coefficients[k + 1];
    if (!(alpha > 0) || !(beta >= 0) || !std::isfinite(alpha + beta)) continue;
    if (diagonal.empty()) first_alpha = alpha;
    const double inverse = first_alpha / alpha;  // in units of the first, so that no square overflows
    diagonal.push_back(inverse + std::exchange(carried, beta * inverse));
    beside.push_back(std::sqrt(beta) * inverse);
  }
  const auto n = static_cast<lapack_int>(diagonal.size());
  std::vector<double> values(n);
  std::vector<lapack_int> blocks(n);
  std::vector<lapack_int> splits(n);
  const auto eigenvalue = [&](lapack_int index) {
    lapack_int found = 0;
    lapack_int parts = 0;
    const bool failed = n == 0 || LAPACKE_dstebz('I', 'E', n, 0, 0, index, index, 0, diagonal.data(), beside.data(),
                                                 &found, &parts, values.data(), blocks.data(), splits.data()) != 0;
    return failed ? std::numeric_limits<double>::quiet_NaN() : values[0];
  };
  const double largest = eigenvalue(n);
  return largest / std::max(eigenvalue(1), largest * std::numeric_limits<double>::epsilon());
}

// With M the preconditioner, pᴴM⁻¹p = rho s, where s starts at 1 and becomes 1 + beta s. So the Rayleigh quotient of a
// direction is 1 / (alpha s), and the largest 1 / alpha is near the largest eigenvalue.
std::optional<Index> Lanczos::best_before_null_direction(const CgState& last, double epsilon) const {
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
