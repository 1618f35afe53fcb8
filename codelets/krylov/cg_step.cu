#include "codelets/cuda.cuh"
#include "codelets/krylov/cg_step.hpp"

namespace startile::detail {
namespace {

/// An iteration waits for this, so all threads fetch the sums, and three round them.
__global__ void cg_step_kernel(CgStepArguments arguments, const Totals* totals, CgState* state) {
  alignas(Totals) __shared__ std::uint64_t words[sizeof(Totals) / sizeof(std::uint64_t)];
  __shared__ double values[sums_per_reduction];
  if (totals != nullptr) copy_words(totals, words);
  CgState now = *state;
  __syncthreads();
  if (totals != nullptr && threadIdx.x < sums_per_reduction)
    values[threadIdx.x] = (*reinterpret_cast<const Totals*>(words))[threadIdx.x];
  __syncthreads();
  if (threadIdx.x != 0) return;
  advance(arguments, values, now);
  *state = now;
}

template <class>
void cg_step_cuda(const CgStepArguments& arguments, In<Totals> totals, InOut<CgState> state) {
  launch(cg_step_kernel, 1, block_threads, arguments, totals.data, state.data);
}

STARTILE_IMPLEMENT(cg_step, cuda, cuda, STARTILE_KERNELS(cg_step_cuda));

}  // namespace
}  // namespace startile::detail
