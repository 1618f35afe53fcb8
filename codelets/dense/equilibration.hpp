// Measuring and scaling the rows and columns of a tile. Weights are real, in vectors of T, and may be left out.
#pragma once

#include <cmath>

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// The largest |re| + |im| in each row, and in each column once the rows are weighted. A NaN counts as infinite.
template <class T>
using Magnitudes = void(const NoArguments&, In<T> row_weights, In<T> a, Out<Real<T>> of_rows, Out<Real<T>> of_cols);
STARTILE_CODELET(magnitudes, Magnitudes)

/// to = diag(row_weights) · from · diag(col_weights).
template <class T>
using Rescale = void(const NoArguments&, In<T> row_weights, In<T> col_weights, In<T> from, Out<T> to);
STARTILE_CODELET(rescale, Rescale)

/// The same, and then rounded to single precision.
template <class T>
using RescaleSingle = void(const NoArguments&, In<T> row_weights, In<T> col_weights, In<T> from, Out<Single<T>> to);
STARTILE_CODELET(rescale_single, RescaleSingle)

template <class T>
STARTILE_HOST_DEVICE Real<T> weight_at(Block<const T> weights, int k) {
  return weights ? real_part(weights[k]) : 1;
}

template <class T>
STARTILE_HOST_DEVICE Real<T> magnitude_or_infinity(T entry) {
  return is_finite(entry) ? magnitude(entry) : static_cast<Real<T>>(HUGE_VAL);
}

/// In double precision, whose range holds the first product even for floats.
template <class To, class From>
STARTILE_HOST_DEVICE To rescaled(double row_weight, From entry, double col_weight) {
  return from_parts<To>(row_weight * real_part(entry) * col_weight, row_weight * imaginary_part(entry) * col_weight);
}

}  // namespace startile::detail
