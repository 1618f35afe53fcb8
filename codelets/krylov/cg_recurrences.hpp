// The vector passes of the CG variants that have one reduction per iteration. As in cg_vectors.hpp, a complex vector
// is twice as many reals.
#pragma once

#include "codelets/krylov/cg_step.hpp"
#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// terms = (rᴴu, rᴴr, wᴴu).
template <class T>
using CgDots = void(const NoArguments&, In<T> r, In<T> u, In<T> w, Out<Terms> terms);
STARTILE_CODELET(cg_dots, CgDots)

struct CgAdvanceArguments {
  double sign;
};

/// d = v + beta d; y += sign alpha d. It does nothing once the state is frozen.
template <class T>
using CgAdvance = void(const CgAdvanceArguments&, In<CgState> state, In<T> v, InOut<T> d, InOut<T> y);
STARTILE_CODELET(cg_advance, CgAdvance)

/// y = weights ∘ x.
template <class T>
using CgWeigh = void(const NoArguments&, In<T> weights, In<T> x, Out<T> y);
STARTILE_CODELET(cg_weigh, CgWeigh)

template <class R>
STARTILE_HOST_DEVICE void cg_dots_entry(R r, R u, R w, Terms& terms) {
  terms.value[0] += real_product(r, u);
  terms.value[1] += real_product(r, r);
  terms.value[2] += real_product(w, u);
}

template <class R>
STARTILE_HOST_DEVICE void cg_advance_entry(const CgState& state, double sign, R v, R& d, R& y) {
  d = v + static_cast<R>(state.beta) * d;
  y += static_cast<R>(sign * state.alpha) * d;
}

}  // namespace startile::detail
