#pragma once

namespace startile::detail {

/// Initialises MPI with MPI_THREAD_MULTIPLE unless it is running, and then finalises it when the process exits:
/// MPI starts only once, and a program may make one Runtime after another.
void start_mpi();

/// Ends every rank. For a failure that the other ranks cannot learn of.
[[noreturn]] void abort_all_ranks(int exit_code);

/// Collective. Ends MPI and the process. A thread of OpenBLAS that finds no memory retries forever, and an ordinary
/// exit would wait for it.
[[noreturn]] void exit_without_destructors(int exit_code);

}  // namespace startile::detail
