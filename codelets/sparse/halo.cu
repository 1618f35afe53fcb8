#include "codelets/cuda.cuh"
#include "codelets/sparse/halo.hpp"

namespace startile::detail {
namespace {

template <class T>
__global__ void pick_kernel(Block<const int> places, const T* x, T* picked) {
  for_each_index(places.rows, [&](int k) { picked[k] = x[places[k]]; });
}

template <class T>
__global__ void coupling_kernel(double factor, Block<const CoupledRow> rows, const SourcePlace* places, const T* values,
                                const __grid_constant__ Many<T> sources, const T* x, T* y, Terms* terms) {
  double xy = 0;
  for_each_index(rows.rows, [&](int k) { xy += coupled_row(factor, rows.data, places, values, sources, x, y, k); });
  if (terms != nullptr) add_from_all_threads(terms->value, {xy});
}

template <class T>
void pick_cuda(const NoArguments& /*none*/, In<int> places, In<T> x, Out<T> picked) {
  launch(pick_kernel<OnDevice<T>>, blocks_for(places.rows), block_threads, places, on_device(x).data,
         on_device(picked).data);
}

template <class T>
void spmv_coupling_cuda(const CouplingArguments& arguments, In<CoupledRow> rows, In<SourcePlace> places, In<T> values,
                        Many<T> sources, In<T> x, InOut<T> y, InOut<Terms> terms) {
  launch(coupling_kernel<OnDevice<T>>, blocks_for(rows.rows), block_threads, arguments.factor, rows, places.data,
         on_device(values).data, on_device(sources), on_device(x).data, on_device(y).data, terms.data);
}

STARTILE_IMPLEMENT(pick, cuda, cuda, STARTILE_KERNELS(pick_cuda));
STARTILE_IMPLEMENT(spmv_coupling, cuda, cuda, STARTILE_KERNELS(spmv_coupling_cuda));

}  // namespace
}  // namespace startile::detail
