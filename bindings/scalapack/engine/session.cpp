#include "bindings/scalapack/engine/session.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <numeric>

namespace startile::scalapack {
namespace {

/// OpenMP may have bound the calling thread to the first of the rank's cores. Its places cover the others.
void add_places_of_openmp(cpu_set_t& cpus) {
  const auto places = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_num_places"));
  const auto count = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids"));
  for (int place = 0; places != nullptr && place < places(); ++place) {
    std::vector<int> members(count(place));
    list(place, members.data());
    for (const int cpu : members) CPU_SET(cpu, &cpus);
  }
}

/// While it lives, new threads may use all of the rank's cores, and leave the program's signals to its own threads.
class ParentOfWorkers {
 public:
  ParentOfWorkers() : knows_cpus_(sched_getaffinity(0, sizeof cpus_, &cpus_) == 0) {
    cpu_set_t given = cpus_;
    add_places_of_openmp(given);
    if (knows_cpus_) sched_setaffinity(0, sizeof given, &given);
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &signals_);
  }
  ParentOfWorkers(const ParentOfWorkers&) = delete;
  ParentOfWorkers& operator=(const ParentOfWorkers&) = delete;
  ~ParentOfWorkers() {
    if (knows_cpus_) sched_setaffinity(0, sizeof cpus_, &cpus_);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  }

 private:
  cpu_set_t cpus_{};
  bool knows_cpus_;
  sigset_t signals_{};
};

}  // namespace

Session& Session::get() {
  static auto* session = new Session;
  return *session;
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works.
Session::Session() {
  const auto finalising = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
    get().end();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalising, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

bool Session::serves(MPI_Comm grid) const {
  if (!runtime_) return false;
  const std::vector<int> ranks = ranks_of(grid);
  return std::ssize(ranks) == runtime_->ranks() && std::ranges::count(ranks, MPI_UNDEFINED) == 0;
}

void Session::start(MPI_Comm grid) {
  end();
  const ParentOfWorkers parent;
  runtime_.emplace(Settings{.communicator = grid, .keeps_binding = true});
  MPI_Comm_group(grid, &group_);
}

void Session::end() {
  if (!runtime_) return;
  runtime_.reset();
  MPI_Group_free(&group_);
}

std::vector<int> Session::ranks_of(MPI_Comm grid) const {
  MPI_Group group = MPI_GROUP_NULL;
  int count = 0;
  MPI_Comm_group(grid, &group);
  MPI_Group_size(group, &count);
  std::vector<int> in_grid(count);
  std::vector<int> in_runtime(count);
  std::iota(in_grid.begin(), in_grid.end(), 0);
  MPI_Group_translate_ranks(group, count, in_grid.data(), group_, in_runtime.data());
  MPI_Group_free(&group);
  return in_runtime;
}

}  // namespace startile::scalapack
