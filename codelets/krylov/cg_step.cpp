#include "codelets/krylov/cg_step.hpp"

namespace startile::detail {
namespace {

template <class>
void cg_step_reference(const CgStepArguments& arguments, In<Totals> totals, InOut<CgState> state) {
  static const Totals none;
  advance(arguments, totals ? *totals : none, *state);
}

// One division and some comparisons: there is nothing to tune.
STARTILE_IMPLEMENT(cg_step, reference, cpu, STARTILE_KERNELS(cg_step_reference));

}  // namespace
}  // namespace startile::detail
