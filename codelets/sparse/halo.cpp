#include "codelets/sparse/halo.hpp"

namespace startile::detail {
namespace {

template <class T>
void pick_reference(const NoArguments& /*none*/, In<int> places, In<T> x, Out<T> picked) {
  for (int k = 0; k < places.rows; ++k) picked[k] = x[places[k]];
}

template <class T>
void spmv_coupling_reference(const CouplingArguments& arguments, In<CoupledRow> rows, In<SourcePlace> places,
                             In<T> values, Many<T> sources, In<T> x, InOut<T> y, InOut<Terms> terms) {
  double xy = 0;
  for (int k = 0; k < rows.rows; ++k)
    xy += coupled_row(arguments.factor, rows.data, places.data, values.data, sources, x.data, y.data, k);
  if (terms) terms->value[0] += xy;
}

// Both wait for scattered loads, which vectors would not hasten.
STARTILE_IMPLEMENT(pick, reference, cpu, STARTILE_KERNELS(pick_reference));
STARTILE_IMPLEMENT(spmv_coupling, reference, cpu, STARTILE_KERNELS(spmv_coupling_reference));

}  // namespace
}  // namespace startile::detail
