#include "tasks/krylov/lanczos.hpp"

#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace startile::detail {

void Lanczos::add(double alpha, double beta) {
  if (!(alpha > 0) || !(beta >= 0) || !std::isfinite(alpha + beta)) return;
  if (diagonal_.empty()) first_alpha_ = alpha;
  const double inverse = first_alpha_ / alpha;  // in units of the first, so that no square overflows
  diagonal_.push_back(inverse + carried_);
  beside_.push_back(std::sqrt(beta) * inverse);
  carried_ = beta * inverse;
}

double Lanczos::condition() const {
  const auto n = static_cast<lapack_int>(diagonal_.size());
  std::vector<double> values(n);
  std::vector<lapack_int> blocks(n);
  std::vector<lapack_int> splits(n);
  const auto eigenvalue = [&](lapack_int index) {
    lapack_int found = 0;
    lapack_int parts = 0;
    const bool failed = n == 0 || LAPACKE_dstebz('I', 'E', n, 0, 0, index, index, 0, diagonal_.data(), beside_.data(),
                                                 &found, &parts, values.data(), blocks.data(), splits.data()) != 0;
    return failed ? std::numeric_limits<double>::quiet_NaN() : values[0];
  };
  const double largest = eigenvalue(n);
  return largest / std::max(eigenvalue(1), largest * std::numeric_limits<double>::epsilon());
}

}  // namespace startile::detail
