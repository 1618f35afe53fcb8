// Between a type and its single precision.
#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

struct PrecisionArguments {
  double factor = 1;
};

/// to = factor · from, rounded once. If weights are given, each row is multiplied by its own too.
template <class T>
using ToSingle = void(const PrecisionArguments&, In<float> weights, In<T> from, Out<Single<T>> to);
STARTILE_CODELET(to_single, ToSingle)

/// to = factor · from.
template <class T>
using FromSingle = void(const PrecisionArguments&, In<Single<T>> from, Out<T> to);
STARTILE_CODELET(from_single, FromSingle)

/// For the ith real of a column, of which each entry has `Parts`.
template <int Parts, class From, class To>
STARTILE_HOST_DEVICE void convert_real(double factor, const float* weights, const From* from, To* to, int i) {
  to[i] = static_cast<To>((weights != nullptr ? factor * weights[i / Parts] : factor) * from[i]);
}

}  // namespace startile::detail
