// How a solve went, as a dictionary with the fields of the command's report.
#pragma once

#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "interpreter.hpp"

namespace startile::python {

struct Outcome {
  SolveResult result;
  SolverSummary summary;
  std::vector<HistoryEntry> history;
  std::optional<CheckResult> check;
  /// Unknown for an operator.
  std::optional<Index> nonzeros{};
  /// Of CG, and of GMRES.
  std::optional<std::string_view> variant{};
  std::optional<Index> restart{};
};

inline void add_summary(nb::dict& fields, const SolverSummary& summary) {
  nb::list attempts;
  for (const SolverAttempt& tried : summary.attempts) {
    attempts.append(nb::make_tuple(to_string(tried.method), to_string(tried.preconditioner), tried.ending,
                                   tried.iterations, tried.seconds));
  }
  nb::list level_rows;
  for (const MultigridLevel& level : summary.levels) level_rows.append(level.rows);
  fields["method"] = to_string(summary.method);
  fields["preconditioner"] = to_string(summary.preconditioner);
  fields["ordering"] = to_string(summary.ordering);
  fields["storage"] = summary.storage;
  fields["reason"] = summary.reason;
  fields["attempts"] = attempts;
  fields["level_rows"] = level_rows;
  fields["residual_norm"] = summary.residual_norm;
  fields["rank"] = summary.rank;
  fields["log_determinant"] = summary.log_determinant;
  if (summary.log_determinant) fields["determinant_sign"] = summary.determinant_sign;
  if (!summary.levels.empty()) fields["operator_complexity"] = operator_complexity(summary.levels);
  if (summary.preconditioner == Preconditioner::ic0) fields["diagonal_shift"] = summary.diagonal_shift;
  if (summary.stayed_in_single) fields["mixed_precision"] = *summary.stayed_in_single ? "used" : "fell_back";
}

inline nb::dict fields_of(const Outcome& outcome) {
  const SolveResult& result = outcome.result;
  nb::dict fields;
  add_summary(fields, outcome.summary);
  fields["status"] = outcome.check && !outcome.check->passed() ? "check_failed" : to_string(result.status);
  fields["message"] = result.message;
  fields["iterations"] = result.iterations;
  fields["nonzeros"] = outcome.nonzeros;
  fields["variant"] = outcome.variant;
  fields["restart"] = outcome.restart;
  fields["restarts"] = result.restarts;
  fields["relative_residual"] = result.relative_residual;
  fields["condition_estimate"] = result.condition_estimate;
  fields["history"] = nb::bytes(outcome.history.data(), outcome.history.size() * sizeof(HistoryEntry));
  if (outcome.check) fields["check_error"] = outcome.check->error_ratio;
  return fields;
}

}  // namespace startile::python
