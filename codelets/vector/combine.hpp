#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

template <class T>
struct CombineArguments {
  T alpha;
  T beta;
  /// Every x after the first is subtracted.
  bool subtracts = false;
};

/// y = beta y + alpha x[0] + alpha x[1] + ..., in that order. With beta = 0, y is not read.
template <class T>
using Combine = void(const CombineArguments<T>&, Many<T> x, InOut<T> y);
STARTILE_CODELET(combine, Combine)

template <class T>
STARTILE_HOST_DEVICE void combine_entry(const CombineArguments<T>& arguments, const Many<T>& x, Block<T> y, int i,
                                        int j) {
  const auto& [alpha, beta, subtracts] = arguments;
  T sum = beta == T(0) ? T(0) : beta == T(1) ? y(i, j) : beta * y(i, j);
  for (int k = 0; k < x.count; ++k) {
    const T term = subtracts && k > 0 ? -x[k](i, j) : x[k](i, j);
    sum += alpha == T(1) ? term : alpha * term;
  }
  y(i, j) = sum;
}

}  // namespace startile::detail
