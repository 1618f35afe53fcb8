// The steps of a tiled Cholesky factorisation and of solves with its factor. Each reads only L's lower triangle.
#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// a = L, with zeros above the diagonal, where a was L Lᴴ. `bad_pivot` is 0, or counts from 1 to the first pivot that
/// is not positive and finite; the tile then holds nothing of use.
template <class T>
using Potrf = void(const NoArguments&, InOut<T> a, Out<int> bad_pivot);
STARTILE_CODELET(potrf, Potrf)

enum class Substitution {
  panel,    // b = b L⁻ᴴ
  forward,  // b = L⁻¹ b
  backward  // b = L⁻ᴴ b
};

template <class T>
using Trsm = void(const Substitution&, In<T> l, InOut<T> b);
STARTILE_CODELET(trsm, Trsm)

/// c −= a aᴴ, in c's lower triangle.
template <class T>
using Herk = void(const NoArguments&, In<T> a, InOut<T> c);
STARTILE_CODELET(herk, Herk)

/// Libraries differ on whether NaN and infinity stop them, so their diagonals are checked with this.
template <class T>
STARTILE_HOST_DEVICE bool is_good_pivot(T pivot) {
  return real_part(pivot) > 0 && is_finite(real_part(pivot));
}

}  // namespace startile::detail
