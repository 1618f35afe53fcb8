#pragma once

namespace startile::detail {

/// Whether Open MPI's launcher bound this rank without being asked to. Plain `mpirun` binds each of one or two ranks
/// to a single core, however many the node has. MPI must be running.
bool bound_by_default();

}  // namespace startile::detail
