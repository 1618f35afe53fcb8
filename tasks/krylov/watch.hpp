#pragma once

#include <functional>
#include <optional>

#include "codelets/krylov/cg_step.hpp"
#include "tasks/checkpoint/checkpoint.hpp"

namespace startile::detail {

/// Submits some iterations. In each it calls `has_ended` where the state and x agree, and returns if that is true.
/// Between two iterations it may call `pause`, where a checkpoint can be saved, and returns if that is true.
using CgIterations = std::function<void(const std::function<bool()>& has_ended, const std::function<bool()>& pause)>;

/// A worker that runs all tasks of the iterations.
struct LoneWorker {
  int rank;
  Device device;
};

/// Collective. Repeats the iterations until the state says that they have ended, and returns that state.
/// `report` hears of each state that `has_ended` marks. If one worker is `alone` in them, it runs them as a
/// TaskLoop, and its rank tells the others of the states.
CgState iterate(const Tile<CgState>& state, std::optional<LoneWorker> alone, const CgIterations& iterations,
                const std::function<void(const CgState&)>& report, CheckpointStore* checkpoint);

}  // namespace startile::detail
