// The two ends of a halo: picking the elements that another rank needs, and multiplying those of other blocks.
#pragma once

#include "codelets/registry/codelet.hpp"
#include "codelets/vector/reduce.hpp"
#include "data/sparse/couplings.hpp"

namespace startile::detail {

/// picked[k] = x[places[k]].
template <class T>
using Pick = void(const NoArguments&, In<int> places, In<T> x, Out<T> picked);
STARTILE_CODELET(pick, Pick)

struct CouplingArguments {
  double factor = 1;
};

/// y += factor C sources, and if x and terms are given, terms += (xᴴ factor C sources).
template <class T>
using SpmvCoupling = void(const CouplingArguments&, In<CoupledRow> rows, In<SourcePlace> places, In<T> values,
                          Many<T> sources, In<T> x, InOut<T> y, InOut<Terms> terms);
STARTILE_CODELET(spmv_coupling, SpmvCoupling)

/// Adds to y for the kth row, and returns its term.
template <class T>
STARTILE_HOST_DEVICE double coupled_row(double factor, const CoupledRow* rows, const SourcePlace* places,
                                        const T* values, const Many<T>& sources, const T* x, T* y, int k) {
  T sum = 0;
  for (int e = k == 0 ? 0 : rows[k - 1].end; e < rows[k].end; ++e) {
    sum += times(values[e], sources[places[e].source][places[e].place]);
  }
  sum *= static_cast<Real<T>>(factor);
  y[rows[k].row] += sum;
  return x != nullptr ? real_product(x[rows[k].row], sum) : 0;
}

}  // namespace startile::detail
