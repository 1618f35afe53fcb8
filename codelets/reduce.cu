#include "codelets/cuda.cuh"
#include "codelets/reduce.hpp"

namespace startile::detail {
namespace {

__global__ void reduce_kernel(const __grid_constant__ Many<Totals> totals, const __grid_constant__ Many<Terms> terms,
                              Totals* result) {
  reduce_one(static_cast<int>(threadIdx.x), totals, terms, *result);
}

template <class>
void reduce_cuda(const NoArguments& /*none*/, Many<Totals> totals, Many<Terms> terms, Out<Totals> result) {
  launch(reduce_kernel, 1, sums_per_reduction, totals, terms, result.data);
}

STARTILE_IMPLEMENT(reduce, cuda, cuda, STARTILE_KERNELS(reduce_cuda));

}  // namespace
}  // namespace startile::detail
