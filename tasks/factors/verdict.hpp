// What a solve with dense factors says of its result.
#pragma once

#include "tasks/factors/block_refinement.hpp"

namespace startile::detail {

/// What the verdict knows of the factors.
struct FactorFindings {
  ScalarType type;
  double epsilon;
  /// A larger backward error is the fault of the factors.
  double stable_error;
  /// Beyond this relative error, x gets a warning.
  double doubtful_error;
  double condition;
  bool is_fit;
  /// The rank that A would have if it were full, and the one that it has, if that is known.
  Index order;
  std::optional<Index> rank;
  /// For a singular A, a column that depends on those before it.
  std::optional<Index> singular_column;
  std::optional<double> growth;
};

/// The status and message for one column.
SolveResult verdict_on(const ColumnError& error, const Refined& refined, const FactorFindings& factors,
                       const SolveOptions& options);

/// For a pivot of LU that is exactly zero.
std::string zero_pivot_message(Index column);

}  // namespace startile::detail
