#pragma once

#include <functional>

#include "codelets/cg_step.hpp"
#include "data/tiles.hpp"

namespace startile::detail {

/// Submits some iterations. In each it calls `has_ended` where the state and x agree, and returns if that is true.
using CgIterations = std::function<void(const std::function<bool()>& has_ended)>;

/// Collective. Repeats the iterations until the state says that they have ended, and returns that state.
/// `report` hears of each state that `has_ended` marks. With `in_one_task`, they run as a TaskLoop.
CgState iterate(const Tile<CgState>& state, bool in_one_task, const CgIterations& iterations,
                const std::function<void(const CgState&)>& report);

}  // namespace startile::detail
