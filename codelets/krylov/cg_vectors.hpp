// The vector half of CG, in two fused passes. Both do nothing once the state is frozen.
//
// CG's scalars are real, so a complex vector is treated as twice as many reals. `weights`, which may be left out, is a
// diagonal preconditioner with one factor for each of those reals; z = weights ∘ r is never stored.
#pragma once

#include <algorithm>

#include "codelets/krylov/cg_step.hpp"
#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// r -= alpha q; terms = (rᴴz, rᴴr, zᴴz) for z = weights ∘ r. Reads three vectors and writes one.
template <class T>
using CgResidual = void(const NoArguments&, In<CgState> state, In<T> q, In<T> weights, InOut<T> r, Out<Terms> terms);
STARTILE_CODELET(cg_residual, CgResidual)

/// x += alpha p; p = weights ∘ z + beta p. Reads four vectors and writes two.
template <class T>
using CgDirection = void(const NoArguments&, In<CgState> state, In<T> z, In<T> weights, InOut<T> p, InOut<T> x);
STARTILE_CODELET(cg_direction, CgDirection)

/// Jacobi's entry of `weights` for a diagonal entry; zero if that is not positive.
template <class T>
T jacobi_weight(T diagonal) {
  const Real<T> value = real_part(diagonal);
  const Real<T> weight = value > 0 ? 1 / std::max(value, std::numeric_limits<Real<T>>::min()) : 0;
  return from_parts<T>(weight, weight);
}

template <class R>
STARTILE_HOST_DEVICE void cg_residual_entry(const CgState& state, const R* q, const R* weights, R* r, int i,
                                            Terms& terms) {
  r[i] -= static_cast<R>(state.alpha) * q[i];
  const R z = weights != nullptr ? weights[i] * r[i] : r[i];
  terms.value[0] += real_product(r[i], z);
  terms.value[1] += real_product(r[i], r[i]);
  terms.value[2] += real_product(z, z);
}

template <class R>
STARTILE_HOST_DEVICE void cg_direction_entry(const CgState& state, const R* z, const R* weights, R* p, R* x, int i) {
  x[i] += static_cast<R>(state.alpha) * p[i];
  p[i] = (weights != nullptr ? weights[i] * z[i] : z[i]) + static_cast<R>(state.beta) * p[i];
}

}  // namespace startile::detail
