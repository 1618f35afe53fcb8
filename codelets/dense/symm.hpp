// The product of a symmetric or Hermitian matrix with a few columns, which reads each stored entry once.
#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// y = A x and y_mirror = Aᴴ x_mirror. For a tile on the diagonal, the mirrors are left out and all of A is read.
template <class T>
using SymmPair = void(const NoArguments&, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror);
STARTILE_CODELET(symm_pair, SymmPair)

}  // namespace startile::detail
