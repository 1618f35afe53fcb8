// Matrices that are hard on a factorisation, and LAPACK's measure of its error.
#pragma once

#include "tests/oracle.hpp"

namespace startile::test {

struct FactorSample {
  const char* name;
  Plain a;
  Index tile;
};

template <Scalar T>
std::vector<FactorSample> factor_samples() {
  const auto graded = [](Plain a, int down, int across) {
    for (Index j = 0; j < a.cols; ++j) {
      for (Index i = 0; i < a.rows; ++i) a(i, j) *= std::ldexp(1.0, static_cast<int>(down * i + across * j));
    }
    return a;
  };
  Plain with_zero_column = random_plain<T>(13, 13, 5);
  for (Index i = 0; i < 13; ++i) with_zero_column(i, 6) = 0;
  const int far = std::numeric_limits<detail::Real<T>>::max_exponent * 3 / 4;
  return {{"empty", {0, 0}, 4},
          {"no rows", {0, 3}, 2},
          {"no columns", {3, 0}, 2},
          {"one tile", random_plain<T>(5, 3, 1), 64},
          {"ragged", random_plain<T>(23, 23, 2), 5},
          {"tall", random_plain<T>(71, 5, 3), 2},
          {"wide", random_plain<T>(10, 19, 4), 4},
          {"zeros", {7, 7}, 3},
          {"zero column", with_zero_column, 4},
          {"rank 3", random_plain<T>(17, 3, 6) * random_plain<T>(3, 14, 7), 4},
          {"graded", graded(random_plain<T>(14, 14, 8), 2, -3), 4},
          {"huge", std::ldexp(1.0, far) * random_plain<T>(11, 9, 9), 4},
          {"tiny", std::ldexp(1.0, -far) * random_plain<T>(11, 9, 9), 4}};
}

/// ‖found − expected‖ over n ε ‖expected‖. LAPACK's tests allow 30.
template <Scalar T>
double error_ratio(const Plain& found, const Plain& expected) {
  const double error = (found - expected).norm();
  return error == 0
             ? 0
             : error / expected.norm() / detail::epsilon<T> / static_cast<double>(std::max(found.rows, found.cols));
}

/// The top left of a matrix.
inline Plain corner_of(const Plain& a, Index rows, Index cols) {
  Plain corner(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) corner(i, j) = a(i, j);
  }
  return corner;
}

}  // namespace startile::test
