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
  /// Then there is little to gain.
  bool suits_scalapack = false;
};

/// The ranks may differ on this. ScaLAPACK's factorisations walk along rows, which is slow if the columns lie a whole
/// number of pages apart, since they then compete for a few sets of the cache. Its triangular solves are slow if the
/// right-hand sides are spread over the ranks.
template <Scalar T>
bool suits_scalapack(const Call<T>& call, const ProcessGrid& grid) {
  if (call.routine == Routine::trsm || call.routine == Routine::potrs || call.routine == Routine::getrs)
    return (call.side == Side::left ? grid.cols : grid.rows) == 1;
  return call.a.leading_dimension * sizeof(T) % 4096 != 0;
}

/// Once the runtime is running.
bool is_worth_taking(const Work& work, const ProcessGrid& grid);

/// Starting takes time, and a program should never lose more than a few per cent by it. These are the parts of a start
/// that a call makes up for: by its gain if Startile takes it, and otherwise by its mere length.
struct Repayment {
  double if_taken;
  double if_passed;
};
Repayment repayment_of(const Work& work, const ProcessGrid& grid);

}  // namespace startile::scalapack
