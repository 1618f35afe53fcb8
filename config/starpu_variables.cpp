#include "config/starpu_variables.hpp"

#include <hwloc.h>
#include <starpu.h>
#include <unistd.h>

#include <charconv>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "config/environment.hpp"
#include "config/message.hpp"

namespace startile::detail {
namespace {

// What StarPU 1.4 parses as numbers, apart from the tuning of devices that Startile does not use. A rule by prefix
// would not do: sites and scripts have names of their own, such as STARPU_ROOT.
constexpr auto whole_variables =
    "AUTOHETEROPRIO_FREEZE_GATHERING AUTOHETEROPRIO_ORDERING_INTERVAL AUTOHETEROPRIO_PRINT_AFTER_ORDERING "
    "AUTOHETEROPRIO_PRINT_DATA_ON_UPDATE AUTOHETEROPRIO_PRIORITY_ORDERING_POLICY "
    "AUTOHETEROPRIO_TIME_ESTIMATION_POLICY BACKOFF_MAX BACKOFF_MIN BUS_CALIBRATE BUS_STATS CALIBRATE "
    "CALIBRATE_MINIMUM CATCH_SIGNALS CHECK_ENTIRE_PLATFORM CODELET_PROFILING COMM_STATS "
    "CUDA_ONLY_FAST_ALLOC_OTHER_MEMNODES CUDA_PIPELINE CUDA_THREAD_PER_DEV CUDA_THREAD_PER_WORKER "
    "DATA_LOCALITY_ENFORCE DISABLE_ASYNCHRONOUS_COPY DISABLE_ASYNCHRONOUS_CUDA_COPY DISABLE_ASYNCHRONOUS_HIP_COPY "
    "DISABLE_ASYNCHRONOUS_MAX_FPGA_COPY DISABLE_ASYNCHRONOUS_MPI_MS_COPY DISABLE_ASYNCHRONOUS_OPENCL_COPY "
    "DISABLE_ASYNCHRONOUS_TCPIP_MS_COPY DISABLE_KERNELS DISABLE_PINNING DISK_SWAP_SIZE DISPLAY_BINDINGS "
    "ENABLE_CUDA_GPU_GPU_DIRECT ENABLE_MAP ENERGY_PROFILING EXPECTED_TRANSFER_TIME_WRITEBACK FXT_TRACE GENERATE_TRACE "
    "GLOBAL_ARBITER HETEROPRIO_CODELET_GROUPING_STRATEGY HETEROPRIO_USE_AUTO_CALIBRATION HETEROPRIO_USE_LA "
    "HISTORY_MAX_ERROR LIMIT_BANDWIDTH LIMIT_CPU_MEM LIMIT_CPU_NUMA_MEM LIMIT_CUDA_MEM LIMIT_MAX_SUBMITTED_TASKS "
    "LIMIT_MIN_SUBMITTED_TASKS MAIN_THREAD_BIND MAIN_THREAD_COREID MAIN_THREAD_CPUID MAX_MEMORY_USE MAX_PRIO "
    "MAX_WORKERSIZE MEMORY_STATS MINIMUM_AVAILABLE_MEM MINIMUM_CLEAN_BUFFERS MIN_PRIO MIN_WORKERSIZE MPI_CACHE "
    "MPI_CACHE_STATS MPI_COOP_SENDS MPI_DEBUG_LEVEL_MAX MPI_DEBUG_LEVEL_MIN MPI_DRIVER_CALL_FREQUENCY "
    "MPI_DRIVER_TASK_FREQUENCY MPI_EARLYDATA_ALLOCATE MPI_GPUDIRECT MPI_MEM_THROTTLE "
    "MPI_NDETACHED_SEND MPI_NOBIND MPI_NREADY_PROCESS MPI_PRIORITIES MPI_PSM2 MPI_RECV_WAIT_FINALIZE "
    "MPI_REDUX_ARITY_THRESHOLD MPI_STATS MPI_THREAD_COREID MPI_THREAD_CPUID MPI_THREAD_MULTIPLE_SEND "
    "MPI_TRACE_SYNC_CLOCKS NCPU NCPUS NCUDA NHIP NMAX_FPGA NMPI_MS NOPENCL NTASKS_THRESHOLD NTCPIP_MS "
    "NTHREADS_PER_CORE NWORKER_PER_CUDA PCI_FLAT PERF_MODEL_HOMOGENEOUS_CPU PERF_MODEL_HOMOGENEOUS_CUDA PREFETCH "
    "RAND_SEED RESERVE_NCPU "
    "SCHED_GRAPH_TEST_DESCENDANTS SCHED_READY SCHED_SORTED_ABOVE SCHED_SORTED_BELOW SILENT SINGLE_COMBINED_WORKER "
    "STATS SUBALLOCATOR SYNTHESIZE_ARITY_COMBINED_WORKER TARGET_AVAILABLE_MEM TARGET_CLEAN_BUFFERS TASK_BREAK_ON_EXEC "
    "TASK_BREAK_ON_POP TASK_BREAK_ON_PUSH TASK_BREAK_ON_SCHED TASK_PROGRESS TRACE_BUFFER_SIZE USE_NUMA WATCHDOG_CRASH "
    "WATCHDOG_DELAY WORKERS_GETBIND WORKERS_NOBIND WORKER_TREE ";
constexpr auto real_variables = "EXP_LEN_THRESHOLD IDLE_POWER SCHED_ALPHA SCHED_BETA SCHED_GAMMA WINDOW_TIME_SIZE ";
constexpr auto list_variables = "WORKERS_COREID WORKERS_CPUID WORKERS_CUDAID";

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

void check_variables(const char* names, bool (*is_valid)(const std::string&), const char* expected) {
  std::istringstream list(names);
  for (std::string name; list >> name;) {
    name.insert(0, "STARPU_");
    const std::optional<std::string> text = environment(name);
    if (!text) unsetenv(name.c_str());
    if (text && !is_valid(*text)) refuse("{} must be {}, not {}", name, expected, quote(*text));
  }
}

void check_range(const char* name, int least, int most = INT_MAX) {
  const int count = count_in({name}).value_or(least);
  if (count < least) refuse("{} must be at least {}, not {}", name, least, count);
  if (count > most) refuse("{} must be at most {} here, not {}", name, most, count);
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

}  // namespace

void check_starpu_variables() {
  check_variables(whole_variables, is_count, "a whole number");
  check_variables(real_variables, is_real, "a number");
  check_variables(list_variables, is_list_of_ids, "a list of numbers such as '0 2 4-7'");
  check_variables("BUS_STATS_FILE WORKER_STATS_FILE", can_take_statistics, "a file that can be written");
  // StarPU-MPI would pretend to be another rank, or be asked for its rank before it has started.
  check_variables(
      "MPI_FAKE_RANK MPI_FAKE_SIZE MPI_HOSTNAMES", [](const std::string& /*text*/) { return false; },
      "unset for Startile");
  check_range("STARPU_NWORKER_PER_CUDA", 1, STARPU_NMAXWORKERS - 1);
  check_range("STARPU_MPI_NREADY_PROCESS", 1);
  check_range("STARPU_DISK_SWAP_SIZE", 16);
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
