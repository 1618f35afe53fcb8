#pragma once

#include "codelets/registry/codelet.hpp"
#include "codelets/vector/reduce.hpp"

namespace startile::detail {

struct NormalArguments {
  double b_factor = 1;
};

/// t = Aᴴ u, for u = A x or, if b is given, u = b_factor b − A x. terms = (uᴴu), if given.
/// `panel` is Aᴴ, so that each row of A is contiguous and can serve both products while it is in the cache.
template <class T>
using NormalProduct = void(const NormalArguments&, In<T> panel, In<T> x, In<T> b, Out<T> t, Out<Terms> terms);
STARTILE_CODELET(normal_product, NormalProduct)

/// Entry k of u, from that of A x.
template <class T>
STARTILE_HOST_DEVICE T misfit_entry(const T* b, double b_factor, int k, T product) {
  return b != nullptr ? static_cast<Real<T>>(b_factor) * b[k] - product : product;
}

}  // namespace startile::detail
