// What an iteration says when it ends short of its tolerance, with advice that fits the case.
#pragma once

#include <string>

#include "codelets/krylov/progress.hpp"

namespace startile::detail {

std::string out_of_iterations_message(double relative_residual, Index iterations, const std::string& remedy);

std::string stopped_message(double relative_residual, Index iterations);

std::string breakdown_message(Ending why, double relative_residual, Index iterations);

std::string no_gain_message(double relative_residual, Index iterations, const std::string& remedy);

/// For a singular A, whose range is this far from b.
std::string outside_range_message(ScalarType type, double relative_residual);

/// For least squares, with the largest row this many times the smallest.
std::string uneven_rows_message(long double spread);

/// A residual that further cycles no longer lower.
struct Stall {
  ScalarType type;
  double relative_residual;
  /// By ResidualMeasure, over ‖b‖.
  double scaled_residual;
  double tolerance;
  bool least_squares;
  /// The diagonal is uneven, and no preconditioner makes up for that.
  bool lacks_scaling;
  bool nearly_hermitian;

  [[nodiscard]] std::string message() const;
};

}  // namespace startile::detail
