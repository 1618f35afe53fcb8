// Products with a symmetric or Hermitian matrix that read each stored entry once, for itself and for its mirror.
#pragma once

#include "codelets/codelet.hpp"

namespace startile::detail {

/// y = A x for a tile on the diagonal, of which only the lower triangle is read.
template <class T>
using Symv = void(const NoArguments&, In<T> a, In<T> x, Out<T> y);
STARTILE_CODELET(symv, Symv)

/// y = A x and y_mirror = Aᴴ x_mirror for a tile off the diagonal.
template <class T>
using SymvPair = void(const NoArguments&, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror);
STARTILE_CODELET(symv_pair, SymvPair)

}  // namespace startile::detail
