#pragma once

#include "codelets/registry/codelet.hpp"
#include "codelets/vector/exact_sum.hpp"

namespace startile::detail {

/// How many sums travel together in one reduction.
inline constexpr int sums_per_reduction = 3;

/// One tile's part of the sums.
struct Terms {
  double value[sums_per_reduction] = {};  // NOLINT(*-avoid-c-arrays): device code reads it
};

/// The sums over some tiles.
struct Totals {
  ExactSum sum[sums_per_reduction];  // NOLINT(*-avoid-c-arrays): device code reads it

  STARTILE_HOST_DEVICE double operator[](int k) const { return sum[k].value(); }
};

/// result = the sum of all totals and terms. It is the same for every scalar type.
template <class>
using Reduce = void(const NoArguments&, Many<Totals> totals, Many<Terms> terms, Out<Totals> result);
STARTILE_CODELET(reduce, Reduce)

STARTILE_HOST_DEVICE inline void reduce_one(int k, const Many<Totals>& totals, const Many<Terms>& terms,
                                            Totals& result) {
  ExactSum& sum = result.sum[k];
  sum = ExactSum();
  for (int t = 0; t < totals.count; ++t) sum.add(totals[t]->sum[k]);
  for (int t = 0; t < terms.count; ++t) sum.add(terms[t]->value[k]);
}

}  // namespace startile::detail
