#pragma once

#include <vector>

namespace startile::detail {

/// The tridiagonal matrix that CG's coefficients make. Its extreme eigenvalues approach, from within, those of the
/// preconditioned matrix.
class Lanczos {
 public:
  /// An iteration's step length, and the factor of its direction in the next one.
  void add(double alpha, double beta);

  /// The ratio of the extreme eigenvalues; NaN if there are none.
  [[nodiscard]] double condition() const;

 private:
  std::vector<double> diagonal_;
  std::vector<double> beside_;
  double first_alpha_ = 0;
  double carried_ = 0;
};

}  // namespace startile::detail
