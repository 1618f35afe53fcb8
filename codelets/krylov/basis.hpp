// The two passes of GMRES over its basis V, whose vectors are the columns of one tile.
#pragma once

#include "codelets/krylov/update.hpp"

namespace startile::detail {

struct BasisArguments {
  /// The columns in use.
  int count = 0;
};

/// With v the last of those columns, the terms are wᴴw, and then for each column u the parts of uᴴw and of uᴴv.
/// They run on through a row of records, and any after them are zero.
template <class T>
using BasisDots = void(const BasisArguments&, In<T> basis, In<T> w, Out<Terms> terms);
STARTILE_CODELET(basis_dots, BasisDots)

/// The next column becomes v = c₀ w + V (c₁, c₂, ...); z = weights ∘ v; terms = (vᴴv). Missing weights are ones, and w,
/// z and the terms may be left out too.
template <class T>
using BasisUpdate = void(const BasisArguments&, In<Coefficient> c, In<T> w, In<T> weights, InOut<T> basis, Out<T> z,
                         Out<Terms> terms);
STARTILE_CODELET(basis_update, BasisUpdate)

/// Where the terms of a column begin.
template <class T>
STARTILE_HOST_DEVICE constexpr int first_basis_term(int column) {
  return 1 + 2 * parts<T> * column;
}

STARTILE_HOST_DEVICE inline double& nth_term(Block<Terms> terms, int k) {
  return terms(0, k / sums_per_reduction).value[k % sums_per_reduction];
}

/// Adds to the terms of one column.
template <class T>
STARTILE_HOST_DEVICE void add_basis_products(T u, T w, T v, double* sums) {
  sums[0] += real_product(u, w);
  sums[parts<T>] += real_product(u, v);
  if constexpr (is_complex<T>) sums[1] += imaginary_product(u, w), sums[3] += imaginary_product(u, v);
}

/// Returns the entry's part of vᴴv. C is the device's type for a Coefficient.
template <class T, class C>
STARTILE_HOST_DEVICE double basis_update_entry(int count, const C* c, const T* w, const T* weights, Block<T> basis,
                                               T* z, int i) {
  T v = w != nullptr ? times(scalar_cast<T>(c[0]), w[i]) : T(0);
  for (int k = 0; k < count; ++k) v += times(scalar_cast<T>(c[k + 1]), basis(i, k));
  basis(i, count) = v;
  if (z != nullptr) z[i] = weights != nullptr ? times(weights[i], v) : v;
  return real_product(v, v);
}

}  // namespace startile::detail
