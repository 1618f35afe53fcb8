#pragma once

#include <functional>

#include "codelets/krylov/cg_step.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Collective. One unbroken run of preconditioned CG on A x = r from x = 0, which trusts its own recurrence for r.
/// `report` hears of the state before the first iteration and after each. Returns the last state.
template <Scalar T>
CgState run_cg_cycle(const System<T>& system, CgVariant variant, Matrix<T>& r, Matrix<T>& x, const CycleLimits& limits,
                     const std::function<void(const CgState&)>& report, CheckpointStore* checkpoint);

}  // namespace startile::detail
