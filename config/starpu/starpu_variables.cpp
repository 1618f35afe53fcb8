#include "config/starpu/starpu_variables.hpp"

#include <fnmatch.h>
#include <hwloc.h>
#include <starpu.h>
#include <starpu_heteroprio.h>
#include <unistd.h>

#include <charconv>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <vector>

#include "config/environment.hpp"
#include "config/message.hpp"
#include "config/starpu/gpu_share.hpp"

namespace startile::detail {
namespace {

// What StarPU 1.4 parses as numbers, apart from the tuning of devices that Startile does not use. One rule for all
// names would not do: sites and scripts have their own, such as STARPU_ROOT.
constexpr auto whole_variables =
    "AUTOHETEROPRIO_* BACKOFF_M?? BUS_CALIBRATE BUS_STATS CALIBRATE CALIBRATE_MINIMUM CATCH_SIGNALS "
    "CHECK_ENTIRE_PLATFORM CODELET_PROFILING COMM_STATS CUDA_ONLY_FAST_ALLOC_OTHER_MEMNODES CUDA_PIPELINE "
    "CUDA_THREAD_PER_* DATA_LOCALITY_ENFORCE DISABLE_ASYNCHRONOUS_* DISABLE_KERNELS DISABLE_PINNING DISK_SWAP_SIZE "
    "DISPLAY_BINDINGS ENABLE_CUDA_GPU_GPU_DIRECT ENABLE_MAP ENERGY_PROFILING EXPECTED_TRANSFER_TIME_WRITEBACK "
    "FXT_TRACE GENERATE_TRACE GLOBAL_ARBITER HETEROPRIO_CODELET_GROUPING_STRATEGY HETEROPRIO_USE_* HISTORY_MAX_ERROR "
    "LIMIT_BANDWIDTH LIMIT_*_MEM LIMIT_M??_SUBMITTED_TASKS MAIN_THREAD_* MAX_MEMORY_USE M??_PRIO M??_WORKERSIZE "
    "MEMORY_STATS *_AVAILABLE_MEM *_CLEAN_BUFFERS MPI_CACHE MPI_CACHE_STATS MPI_COOP_SENDS MPI_DEBUG_LEVEL_M?? "
    "MPI_DRIVER_*_FREQUENCY MPI_EARLYDATA_ALLOCATE MPI_GPUDIRECT MPI_MEM_THROTTLE MPI_NDETACHED_SEND MPI_NOBIND "
    "MPI_NREADY_PROCESS MPI_PRIORITIES MPI_PSM2 MPI_RECV_WAIT_FINALIZE MPI_REDUX_ARITY_THRESHOLD MPI_STATS "
    "MPI_THREAD_* MPI_TRACE_SYNC_CLOCKS NCPU NCPUS NCUDA NHIP NMAX_FPGA NMPI_MS NOPENCL NTASKS_THRESHOLD NTCPIP_MS "
    "NTHREADS_PER_CORE NWORKER_PER_CUDA PCI_FLAT PERF_MODEL_HOMOGENEOUS_* PREFETCH PROFILING RAND_SEED RESERVE_NCPU "
    "SCHED_GRAPH_TEST_DESCENDANTS SCHED_READY SCHED_SORTED_* SILENT SINGLE_COMBINED_WORKER STATS SUBALLOCATOR "
    "SYNTHESIZE_ARITY_COMBINED_WORKER TASK_BREAK_ON_* TASK_PROGRESS TRACE_BUFFER_SIZE USE_NUMA WATCHDOG_CRASH "
    "WATCHDOG_DELAY WORKER_STATS WORKERS_GETBIND WORKERS_NOBIND WORKER_TREE";
constexpr auto real_variables =
    "EXP_LEN_THRESHOLD HETEROPRIO_*_MULTIPLIER HETEROPRIO_*_OFFSET HETEROPRIO_*_SELECTIVITY IDLE_POWER SCHED_ALPHA "
    "SCHED_BETA SCHED_GAMMA WATCHDOG_TIMEOUT WINDOW_TIME_SIZE";
constexpr auto list_variables = "WORKERS_COREID WORKERS_CPUID WORKERS_CUDAID";

/// The names in the environment that match one of the shell patterns, with STARPU_ in front.
std::vector<std::string> starpu_variables_like(const char* patterns) {
  std::vector<std::string> names;
  std::istringstream list(patterns);
  for (std::string pattern; list >> pattern;) {
    pattern.insert(0, "STARPU_");
    for (char** entry = environ; *entry != nullptr; ++entry) {
      std::string name(*entry, std::strcspn(*entry, "="));
      if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) names.push_back(std::move(name));
    }
  }
  return names;
}

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool is_count(const std::string& text) { return number_in<int>(text).value_or(-1) >= 0; }

bool is_real(const std::string& text) { return std::isfinite(number_in<float>(text).value_or(NAN)); }

bool is_list_of_ids(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first != std::string::npos && is_count(text.substr(first, 1)) &&
         text.find_first_not_of("0123456789 ,-") == std::string::npos;
}

/// StarPU would stop reading at a comma. Without a GPU it does not read the list at all.
bool is_list_of_gpus(const std::string& text) {
  const auto gpus = usable_gpu_count();
  std::istringstream words(text);
  for (std::string word; gpus > 0 && words >> word;) {
    if (number_in<int>(word).value_or(gpus) >= gpus) return false;
  }
  return true;
}

void check_variables(const char* patterns, bool (*is_valid)(const std::string&), const char* expected) {
  for (const std::string& name : starpu_variables_like(patterns)) {
    const std::string text = environment(name).value_or("");
    if (!is_valid(text)) refuse("{} must be {}, not {}", name, expected, quote(text));
  }
}

void check_range(const char* name, int least, int most = INT_MAX) {
  const int count = count_in({name}).value_or(least);
  if (count < least) refuse("{} must be at least {}, not {}", name, least, count);
  if (count > most) refuse("{} must be at most {} here, not {}", name, most, count);
}

void check_ranges() {
  check_range("STARPU_NWORKER_PER_CUDA", 1, STARPU_NMAXWORKERS - 1);
  for (const std::string& name : starpu_variables_like("LIMIT_CUDA_*MEM")) check_range(name.c_str(), 1);
  check_range("STARPU_MPI_NREADY_PROCESS", 1);
  check_range("STARPU_MPI_DRIVER_CALL_FREQUENCY", 0, 0);  // or a worker would run only while a message is awaited
  check_range("STARPU_DISK_SWAP_SIZE", 16);
  check_range("STARPU_SYNTHESIZE_ARITY_COMBINED_WORKER", 1);
  check_range("STARPU_HETEROPRIO_USE_LA", 0, 1);
  check_range("STARPU_AUTOHETEROPRIO_TIME_ESTIMATION_POLICY", 0, 1);
  check_range("STARPU_AUTOHETEROPRIO_PRIORITY_ORDERING_POLICY", 0,
              STARPU_AUTOHETEROPRIO_PRIORITY_ORDERING_POLICY_COUNT - 1);
  const int highest = environment("STARPU_SCHED") == "heteroprio" ? 99 : INT_MAX;
  check_range("STARPU_MIN_PRIO", 0, highest - 1);
  check_range("STARPU_MAX_PRIO", count_in({"STARPU_MIN_PRIO"}).value_or(0) + 1, highest);
}

/// Reading the topology takes a while on a large node, so only those who set one of these wait for it.
void check_places() {
  constexpr auto per_core = "STARPU_NTHREADS_PER_CORE";
  const auto cpu_ids = {"STARPU_MAIN_THREAD_CPUID", "STARPU_MPI_THREAD_CPUID"};
  const auto core_ids = {"STARPU_MAIN_THREAD_COREID", "STARPU_MPI_THREAD_COREID"};
  if (!count_in({per_core}) && !count_in(cpu_ids) && !count_in(core_ids)) return;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return;
  const bool loaded = hwloc_topology_load(topology) == 0;
  const int threads = loaded ? hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU) : 0;
  const int cores = loaded ? hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) : 0;
  hwloc_topology_destroy(topology);
  if (cores <= 0) return;
  check_range(per_core, 1, threads / cores);
  for (const char* name : cpu_ids) check_range(name, 0, threads - 1);
  for (const char* name : core_ids) check_range(name, 0, cores - 1);
}

/// StarPU opens these only when it stops, and would abort after all the work.
bool can_take_statistics(const std::string& path) {
  if (access(path.c_str(), F_OK) == 0) return access(path.c_str(), W_OK) == 0 && !std::filesystem::is_directory(path);
  return access((std::filesystem::path(path).parent_path() / ".").c_str(), W_OK) == 0;
}

bool is_folder_to_write_in(const std::string& path) { return access((path + "/.").c_str(), W_OK | X_OK) == 0; }

}  // namespace

void check_starpu_variables() {
  for (const std::string& name : starpu_variables_like("*")) {
    if (!environment(name)) unsetenv(name.c_str());
  }
  check_variables(whole_variables, is_count, "a whole number");
  check_variables(real_variables, is_real, "a number");
  check_variables(list_variables, is_list_of_ids, "a list of numbers such as '0 2 4-7'");
  check_variables("BUS_STATS_FILE WORKER_STATS_FILE", can_take_statistics, "a file that can be written");
  check_variables("DISK_SWAP HETEROPRIO_DATA_DIR", is_folder_to_write_in, "a folder that can be written");
  // unistd_o_direct aborts on a tile that is not whole pages, and an unknown one would leave no disk.
  check_variables(
      "DISK_SWAP_BACKEND", [](const std::string& text) { return text == "unistd" || text == "stdio"; },
      "unistd or stdio");
  const auto never = [](const std::string& /*text*/) { return false; };
  // StarPU would pretend to be another rank or a simulator, or be asked for its rank before it has started.
  check_variables("MPI_FAKE_RANK MPI_FAKE_SIZE MPI_HOSTNAMES SIMGRID", never, "unset for Startile");
  if (count_in({"STARPU_CUDA_THREAD_PER_WORKER"}) == 1) {
    check_variables("CUDA_THREAD_PER_DEV", never, "unset when STARPU_CUDA_THREAD_PER_WORKER is 1");
  }
  check_variables("WORKERS_CUDAID", is_list_of_gpus, "numbers of usable GPUs with spaces between them");
  check_ranges();
  check_places();
}

std::optional<double> starpu_memory_limit() {
  const int mebibytes = count_in({"STARPU_LIMIT_CPU_MEM"}).value_or(0);
  if (mebibytes == 0 || environment("STARPU_DISK_SWAP")) return std::nullopt;
  return std::ldexp(mebibytes, 20);
}

std::optional<int> count_in(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const std::optional<std::string> text = environment(variable)) return number_in<int>(*text);
  }
  return std::nullopt;
}

}  // namespace startile::detail
