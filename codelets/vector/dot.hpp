// One tile's part of a dot product or a norm.
#pragma once

#include "codelets/registry/codelet.hpp"
#include "codelets/vector/reduce.hpp"

namespace startile::detail {

/// terms = (Re xᴴy, xᴴx, Im xᴴy) for vectors, in double precision.
template <class T>
using Dot = void(const NoArguments&, In<T> x, In<T> y, Out<Terms> terms);
STARTILE_CODELET(dot, Dot)

template <class T>
STARTILE_HOST_DEVICE void add_to_dot(T x, T y, Terms& terms) {
  terms.value[0] += real_product(x, y);
  terms.value[1] += real_product(x, x);
  terms.value[2] += imaginary_product(x, y);
}

/// terms = the sums of squares of a vector's small, middling and large parts, each scaled so that it neither
/// overflows nor vanishes (Blue's method).
template <class T>
using Norm = void(const NoArguments&, In<T> x, Out<Terms> terms);
STARTILE_CODELET(norm, Norm)

inline constexpr double norm_small = 0x1p-460;
inline constexpr double norm_large = 0x1p460;
inline constexpr double norm_scale = 0x1p600;

STARTILE_HOST_DEVICE inline void add_square(double x, Terms& terms) {
  if (magnitude(x) < norm_small) {
    terms.value[0] += (x * norm_scale) * (x * norm_scale);
  } else if (magnitude(x) > norm_large) {
    terms.value[2] += (x / norm_scale) * (x / norm_scale);
  } else {
    terms.value[1] += x * x;
  }
}

#ifndef __CUDACC__
/// The norm from the totals of those terms. It may be beyond the range of double.
inline long double norm_from(const Totals& totals) {
  const long double scale_squared = static_cast<long double>(norm_scale) * norm_scale;
  return std::sqrt(totals[0] / scale_squared + totals[1] + totals[2] * scale_squared);
}
#endif

}  // namespace startile::detail
