// Tries an implementation of a codelet on small samples beside the reference, and times it on a large one.
// Both calls are collective: every rank runs the same tasks, and the worst counts.
#pragma once

#include "codelets/registry/codelet.hpp"
#include "tasks/check/check.hpp"

namespace startile::detail {

/// False for a codelet that a program or plug-in defined.
bool has_sample(const AnyCodelet& codelet);

struct Verdict : CheckResult {
  /// If it failed: for which type and size, or what it threw.
  std::string problem;
  /// It refused to run on this GPU, and `problem` says why.
  bool skipped = false;
};

/// For each type that the implementation has. The reference itself passes if it gives finite results, twice the same.
Verdict verify(const Runtime& runtime, AnyCodelet& codelet, const Implementation& implementation);

struct Rate {
  ScalarType type;
  double seconds;
  /// For each call: operations if the codelet counts them, else 0; and the bytes of its operands.
  double flops;
  double bytes;
};

/// On one core or GPU, without the cost of scheduling. It takes f64 if the implementation has that.
Rate measure_rate(const Runtime& runtime, AnyCodelet& codelet, const Implementation& implementation);

}  // namespace startile::detail
