#pragma once

#include "config/environment.hpp"
#include "config/mpi/transport.hpp"

namespace startile::detail {

/// Whether the build found OpenSHMEM.
bool has_shmem();

/// Sets what MPI must be initialised with if OpenSHMEM is to follow.
void prepare_for_shmem(ScopedEnvironment& variables);

/// Collective over all processes, which `world` must be. OpenSHMEM then runs until the process exits.
std::unique_ptr<Transport> shmem_transport(const Communicator& world);

}  // namespace startile::detail
