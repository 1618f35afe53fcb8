#include "bindings/scalapack/front/decision.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <array>
#include <cfenv>
#include <mutex>

#include "bindings/scalapack/front/log.hpp"

namespace startile::scalapack {
namespace {

std::mutex engine_mutex;
const Engine* engine = nullptr;
/// Of the next start, by the calls that went to ScaLAPACK for want of one.
double repaid = 0;

template <std::size_t Count>
std::array<Index, Count> least_of(const ProcessGrid& grid, std::array<Index, Count> values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), Count, MPI_INT64_T, MPI_MIN, grid.ranks);
  return values;
}

void explain(const std::string& reason) { warn_once("calls go on to ScaLAPACK: " + reason); }

bool allows_threads(const ProcessGrid& grid) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level == MPI_THREAD_MULTIPLE) return true;
  if (grid.is_first())
    explain("MPI was started without MPI_THREAD_MULTIPLE; preload this library, or link it before MPI");
  return false;
}

/// Locally, so that none of Startile's libraries takes the place of one of the program's.
bool load_engine() {
  if (engine != nullptr) return true;
  // One of them is GCC's OpenMP, which binds the thread that loads it if OMP_PROC_BIND says so.
  cpu_set_t binding;
  const bool knows_binding = sched_getaffinity(0, sizeof binding, &binding) == 0;
  void* file = dlopen("libstartile_scalapack_engine.so", RTLD_LAZY | RTLD_LOCAL);
  if (knows_binding) sched_setaffinity(0, sizeof binding, &binding);
  if (file != nullptr) engine = static_cast<const Engine*>(dlsym(file, "startile_scalapack_engine"));
  if (engine == nullptr) explain(dlerror());
  return engine != nullptr;
}

/// A program may trap floating-point exceptions, or report their flags when it ends. Threads inherit the traps.
class QuietArithmetic {
 public:
  QuietArithmetic() { std::feholdexcept(&programs_); }
  QuietArithmetic(const QuietArithmetic&) = delete;
  QuietArithmetic& operator=(const QuietArithmetic&) = delete;
  ~QuietArithmetic() { std::fesetenv(&programs_); }

 private:
  std::fenv_t programs_{};
};

}  // namespace

bool take_together(const ProcessGrid& grid, const Work& work, const Arguments& arguments, const AnyCall& call) {
  const QuietArithmetic quiet;
  const std::unique_lock lock(engine_mutex, std::try_to_lock);
  int rank = 0;
  MPI_Comm_rank(grid.ranks, &rank);
  const bool can = lock && arguments.are_valid() && rank == grid.row * grid.cols + grid.col && allows_threads(grid);
  const Repayment repayment = repayment_of(work, grid);
  const bool is_repaid = can && repaid + repayment.if_taken >= 1;
  const bool is_running = can && engine != nullptr && engine->serves(grid.ranks);
  const Index print = arguments.fingerprint();
  const auto [all_can, all_running, all_repaid, least_print, negated_most_print] =
      least_of<5>(grid, {can ? 1 : 0, is_running ? 1 : 0, is_repaid ? 1 : 0, print, -print});
  if (all_can == 0 || least_print != -negated_most_print) return false;
  if (all_running == 0) {
    repaid = all_repaid == 0 ? repaid + repayment.if_passed : 0;
    if (all_repaid == 0 || least_of<1>(grid, {load_engine() ? 1 : 0})[0] == 0) return false;
  }
  const std::optional<std::string> obstacle = engine->run(grid.ranks, all_running == 0, call);
  if (obstacle && grid.is_first()) explain(*obstacle);
  return !obstacle;
}

}  // namespace startile::scalapack
