#pragma once

#include <cmath>

#include "data/sparse/sparse_rows.hpp"

namespace startile::detail {

/// The least and the largest factor by which an entry, or the sum of a row, has changed. Where no entry off the
/// diagonal is positive, as in diffusion, xᴴA x has then changed by a factor in that range for every x.
struct Drift {
  double least = HUGE_VAL;
  double most = 0;
};

/// Collective. For two square matrices of one pattern, spread alike. It may stop as soon as the largest factor is more
/// than `limit` times the least.
template <Scalar T>
Drift drift_between(const SparseRows<T>& before, const SparseRows<T>& after, double limit);

}  // namespace startile::detail
