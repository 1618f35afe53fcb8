#pragma once

#include "codelets/registry/codelet.hpp"
#include "data/sparse/sliced_rows.hpp"

namespace startile::detail {

struct SlicedArguments {
  double alpha = 1;
  double beta = 0;
  double gamma = 0;
};

/// y = α A x + β u + γ v, for the arrays of a SlicedRows. That is a product, a residual, a smoothing step or a
/// correction, each in one pass. u and v may be left out, as may x, words and values if A is zero.
template <class T>
using SpmvSliced = void(const SlicedArguments&, In<Slice> slices, In<std::uint16_t> words, In<T> values, In<T> x,
                        In<T> u, In<T> v, Out<T> y);
STARTILE_CODELET(spmv_sliced, SpmvSliced)

/// Its operands, one row at a time.
template <class T>
struct SlicedProduct {
  SlicedArguments factors;
  const Slice* slices;
  const std::uint16_t* words;
  const T* values;
  const T* x;
  const T* u;
  const T* v;
  T* y;

  /// The sum over every `stride`th step of a row, from its `first`.
  [[nodiscard]] STARTILE_HOST_DEVICE T sum(int row, int first = 0, int stride = 1) const {
    const Slice slice = slices[row / rows_per_slice];
    const auto steps = static_cast<int>(slices[row / rows_per_slice + 1].step - slice.step);
    const int lane = row % rows_per_slice;
    const std::uint16_t* narrow = words + slice.word;
    const int* wide = reinterpret_cast<const int*>(narrow);
    T total = 0;
    for (int step = first; step < steps; step += stride) {
      const int k = step * rows_per_slice + lane;
      const int column = slice.kind == SliceKind::diagonals
                             ? wide[step] + lane
                             : slice.base + (slice.kind == SliceKind::narrow ? narrow[k] : wide[k]);
      total += times(values[Index{slice.step} * rows_per_slice + k], x[column]);
    }
    return total;
  }

  STARTILE_HOST_DEVICE void finish(int row, T total) const {
    total *= static_cast<Real<T>>(factors.alpha);
    if (u != nullptr) total += static_cast<Real<T>>(factors.beta) * u[row];
    if (v != nullptr) total += static_cast<Real<T>>(factors.gamma) * v[row];
    y[row] = total;
  }
};

}  // namespace startile::detail
