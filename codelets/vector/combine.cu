#include "codelets/cuda.cuh"
#include "codelets/vector/combine.hpp"

namespace startile::detail {
namespace {

template <class T>
__global__ void combine_kernel(CombineArguments<T> arguments, const __grid_constant__ Many<T> x, Block<T> y) {
  for_each_entry(y.rows, y.cols, [&](int i, int j) { combine_entry(arguments, x, y, i, j); });
}

template <class T>
void combine_cuda(const CombineArguments<T>& arguments, Many<T> x, InOut<T> y) {
  launch(combine_kernel<OnDevice<T>>, blocks_for(Index{y.rows} * y.cols), block_threads,
         CombineArguments<OnDevice<T>>{on_device(arguments.alpha), on_device(arguments.beta), arguments.subtracts},
         on_device(x), on_device(y));
}

STARTILE_IMPLEMENT(combine, cuda, cuda, STARTILE_KERNELS(combine_cuda));

}  // namespace
}  // namespace startile::detail
