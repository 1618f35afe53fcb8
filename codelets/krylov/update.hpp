// The vector pass of the methods whose scalars may be complex. A task before it has written its coefficients.
#pragma once

#include "codelets/registry/codelet.hpp"
#include "codelets/vector/reduce.hpp"

namespace startile::detail {

using Coefficient = std::complex<double>;

struct UpdateArguments {
  /// Of the coefficients.
  int column = 0;
};

/// y = c₀ y + c₁ x[0] + c₂ x[1] + ...; z = weights ∘ y; terms = (Re uᴴy, yᴴy, Im uᴴy), with z for a missing u.
///
/// A vector whose coefficient is zero is not read, so c = (1, 0, ...) leaves y alone whatever the others hold. All but
/// the coefficients and y may be left out; missing weights are ones.
template <class T>
using Update = void(const UpdateArguments&, In<Coefficient> c, Many<T> x, In<T> weights, In<T> u, InOut<T> y, Out<T> z,
                    Out<Terms> terms);
STARTILE_CODELET(update, Update)

/// C is the device's type for a Coefficient.
template <class T, class C>
STARTILE_HOST_DEVICE void update_entry(const C* c, const Many<T>& x, const T* weights, const T* u, T* y, T* z, int i,
                                       Terms& terms) {
  T sum = magnitude(c[0]) != 0 ? times(scalar_cast<T>(c[0]), y[i]) : T(0);
  for (int k = 0; k < x.count; ++k) {
    if (magnitude(c[k + 1]) != 0) sum += times(scalar_cast<T>(c[k + 1]), x[k][i]);
  }
  y[i] = sum;
  const T weighted = weights != nullptr ? times(weights[i], sum) : sum;
  if (z != nullptr) z[i] = weighted;
  const T left = u != nullptr ? u[i] : weighted;
  terms.value[0] += real_product(left, sum);
  terms.value[1] += real_product(sum, sum);
  terms.value[2] += imaginary_product(left, sum);
}

}  // namespace startile::detail
