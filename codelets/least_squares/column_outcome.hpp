#pragma once

namespace startile::detail {

/// How a task's solve of one column ended. All are doubles, so that ranks can add up their lists.
struct ColumnOutcome {
  static constexpr double unsolved = 0;
  static constexpr double converged = 1;
  static constexpr double out_of_iterations = 2;
  static constexpr double stalled = 3;

  double ending = unsolved;
  double iterations = 0;
  double relative_residual = 0;
  /// ‖b − A x‖.
  double misfit = 0;
};

}  // namespace startile::detail
