#include "codelets/krylov/cg_step.hpp"

namespace startile::detail {
namespace {

template <class>
void cg_step_reference(const CgStepArguments& arguments, In<Totals> totals, InOut<CgState> state) {
  advance(arguments, *totals, *state);
}

// One division and some comparisons: there is nothing to tune.
STARTILE_IMPLEMENT(cg_step, reference, cpu, STARTILE_KERNELS(cg_step_reference));

}  // namespace
}  // namespace startile::detail
