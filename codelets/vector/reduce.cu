#include "codelets/cuda.cuh"
#include "codelets/vector/reduce.hpp"

namespace startile::detail {
namespace {

__global__ void reduce_kernel(const __grid_constant__ Many<Totals> totals, const __grid_constant__ Many<Terms> terms,
                              Totals* result) {
  alignas(Totals) __shared__ std::uint64_t words[sizeof(Totals) / sizeof(std::uint64_t)];
  Totals& sums = *reinterpret_cast<Totals*>(words);
  if (threadIdx.x < sums_per_reduction) reduce_one(static_cast<int>(threadIdx.x), totals, terms, sums);
  __syncthreads();
  copy_words(&sums, result);
}

template <class>
void reduce_cuda(const NoArguments& /*none*/, Many<Totals> totals, Many<Terms> terms, Out<Totals> result) {
  launch(reduce_kernel, 1, block_threads, totals, terms, result.data);
}

STARTILE_IMPLEMENT(reduce, cuda, cuda, STARTILE_KERNELS(reduce_cuda));

}  // namespace
}  // namespace startile::detail
