#pragma once

#include "codelets/dense/triangular.hpp"

namespace startile::detail {

struct PotrfArguments {
  Triangle triangle = Triangle::lower;
  OtherTriangle other = OtherTriangle::zeroed;
};

/// Overwrites a triangle with the L of a = L Lᴴ, or with Lᴴ. `bad_pivot` is 0, or counts from 1 to the first pivot that
/// is not positive and finite; the triangle then holds nothing of use.
template <class T>
using Potrf = void(const PotrfArguments&, InOut<T> a, Out<int> bad_pivot);
STARTILE_CODELET(potrf, Potrf)

/// Libraries differ on whether NaN and infinity stop them, so their diagonals are checked with this.
template <class T>
STARTILE_HOST_DEVICE bool is_good_pivot(T pivot) {
  return real_part(pivot) > 0 && is_finite(real_part(pivot));
}

}  // namespace startile::detail
