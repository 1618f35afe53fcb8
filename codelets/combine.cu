#include "codelets/combine.hpp"
#include "codelets/cuda.cuh"

namespace startile::detail {
namespace {

template <class T>
__global__ void combine_kernel(T alpha, T beta, const __grid_constant__ Many<T> x, Block<T> y) {
  for_each_entry(y.rows, y.cols, [&](int i, int j) { combine_entry(alpha, beta, x, y, i, j); });
}

template <class T>
void combine_cuda(const CombineArguments<T>& arguments, Many<T> x, InOut<T> y) {
  using D = OnDevice<T>;
  Many<D> terms;
  for (; terms.count < x.count; ++terms.count) terms.items[terms.count] = on_device(x[terms.count]);
  launch(combine_kernel<D>, blocks_for(Index{y.rows} * y.cols), block_threads, on_device(arguments.alpha),
         on_device(arguments.beta), terms, on_device(y));
}

STARTILE_IMPLEMENT(combine, cuda, cuda, STARTILE_KERNELS(combine_cuda));

}  // namespace
}  // namespace startile::detail
