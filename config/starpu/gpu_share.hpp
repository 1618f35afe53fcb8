// Which GPUs of a node a rank uses, and how much of their memory.
#pragma once

#include <vector>

#include "config/mpi/communicator.hpp"
#include "startile/config/runtime.hpp"

namespace startile::detail {

struct GpuRoom {
  int device = 0;
  /// What StarPU may keep there.
  Index mebibytes = 0;
};

/// The visible GPUs that StarPU can number: it was built for a fixed count.
int usable_gpu_count();

/// Collective. This rank's GPUs, each with its part of the memory that is free there now. A GPU without room is left
/// out with a warning, or if a number of GPUs was asked for, makes it throw SystemError.
/// It changes the calling thread's current device.
std::vector<GpuRoom> claim_gpus(const Settings& settings, const Communicator& world, const Communicator& node);

}  // namespace startile::detail
