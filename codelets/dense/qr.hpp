#pragma once

#include "codelets/dense/panel.hpp"

namespace startile::detail {

/// Householder's QR of a panel that is not wide, as LAPACK's geqrt makes it. R lies on and above the diagonal, and V
/// below it, with ones implied. Q = I − V T Vᴴ, and `t` has zeros below its diagonal.
template <class T>
using Geqrt = void(const PanelArguments&, InOut<T> panel, Out<T> t);
STARTILE_CODELET(geqrt, Geqrt)

/// For reflectors I − τ v vᴴ, T solves (I + diag(τ) S) T = diag(τ), where S is VᴴV above its diagonal. This makes an
/// entry of either side, which holds even where a τ is zero.
template <class T>
STARTILE_HOST_DEVICE void set_up_block_reflector(const T* tau, Block<T> gram, Block<T> t, int i, int j) {
  gram(i, j) = times(tau[i], gram(i, j));
  t(i, j) = i == j ? tau[i] : T(0);
}

}  // namespace startile::detail
