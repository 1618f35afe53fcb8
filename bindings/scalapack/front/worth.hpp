// Which calls are large enough to gain.
#pragma once

#include "bindings/scalapack/call.hpp"
#include "bindings/scalapack/front/grid.hpp"

namespace startile::scalapack {

/// A routine's work, as the shape of a product.
struct Work {
  Routine routine;
  int m;
  int n;
  int k;
  /// Of a multiplication in its type, where one of doubles costs 1.
  double cost;
};

/// Once the runtime is running. It is the same on every rank of the grid.
bool is_worth_taking(const Work& work, const ProcessGrid& grid);

/// Starting takes time, and a program should never lose more than a few per cent by it. These are the parts of a start
/// that a call makes up for: by its gain if Startile takes it, and otherwise by its mere length.
struct Repayment {
  double if_taken;
  double if_passed;
};
Repayment repayment_of(const Work& work, const ProcessGrid& grid);

}  // namespace startile::scalapack
