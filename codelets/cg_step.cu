#include "codelets/cg_step.hpp"
#include "codelets/cuda.cuh"

namespace startile::detail {
namespace {

__global__ void cg_step_kernel(CgStepArguments arguments, const Totals* totals, CgState* state) {
  advance(arguments, *totals, *state);
}

template <class>
void cg_step_cuda(const CgStepArguments& arguments, In<Totals> totals, InOut<CgState> state) {
  launch(cg_step_kernel, 1, 1, arguments, totals.data, state.data);
}

STARTILE_IMPLEMENT(cg_step, cuda, cuda, STARTILE_KERNELS(cg_step_cuda));

}  // namespace
}  // namespace startile::detail
