#include "config/runtime/mpi_session.hpp"

#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "config/environment.hpp"
#include "config/message.hpp"
#include "config/runtime/partial_files.hpp"

namespace startile::detail {
namespace {

bool has_launcher() {
  return environment("OMPI_COMM_WORLD_SIZE") || environment("PMIX_RANK") || environment("PMI_RANK") ||
         environment("SLURM_PROCID");
}

std::set<std::string> variable_names() {
  std::set<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) names.emplace(*entry, std::strcspn(*entry, "="));
  return names;
}

/// Open MPI notes in the environment that this is a lone process, and an mpirun that inherited that would fail.
void forget_variables_beyond(const std::set<std::string>& kept) {
  for (const std::string& name : variable_names()) {
    if (!kept.contains(name)) unsetenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
  }
}

bool finalised() {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag != 0;
}

void finalise() {
  if (!finalised()) MPI_Finalize();
}

pid_t starter_of_mpi = 0;

/// A forked child inherits this, and would wait for threads that it does not have.
void finalise_at_exit() {
  if (getpid() == starter_of_mpi) finalise();
}

}  // namespace

void start_mpi() {
  if (finalised()) refuse("MPI has been finalised, and cannot start again");
  int running = 0;
  int threading = 0;
  MPI_Initialized(&running);
  if (running != 0) {
    MPI_Query_thread(&threading);
  } else {
    ScopedEnvironment variables;
    const bool is_alone = !has_launcher();
    if (is_alone) {
      // A lone process needs neither a daemon nor a network: looking for them takes 0.3 s.
      variables.set_default("OMPI_MCA_ess_singleton_isolated", "1");
      variables.set_default("OMPI_MCA_pml", "ob1");
      variables.set_default("OMPI_MCA_btl", "self");
      // All lone processes would share one session folder, which one that ends removes under one that starts.
      variables.set_default("OMPI_MCA_orte_create_session_dirs", "0");
    }
    const std::set<std::string> before = variable_names();
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading);
    if (is_alone) forget_variables_beyond(before);
    starter_of_mpi = getpid();
    if (std::atexit(finalise_at_exit) != 0) fail("cannot arrange for MPI to be finalised at exit");
  }
  if (threading < MPI_THREAD_MULTIPLE) refuse("Startile needs MPI initialised with MPI_THREAD_MULTIPLE");
}

void exit_without_destructors(int exit_code) {
  finalise();
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(exit_code);
}

void abort_all_ranks(int exit_code) {
  remove_partial_files();
  int running = 0;
  int ranks = 1;
  MPI_Initialized(&running);
  if (running != 0 && !finalised()) MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > 1) MPI_Abort(MPI_COMM_WORLD, exit_code);
  std::_Exit(exit_code);
}

}  // namespace startile::detail
