#include "config/runtime/starpu_session.hpp"

#include <starpu.h>
#include <starpu_mpi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "config/memory/memory_budget.hpp"
#include "config/message.hpp"
#include "config/runtime/blas.hpp"
#include "config/starpu/gpu_share.hpp"
#include "config/starpu/model_folder.hpp"
#include "config/starpu/starpu_variables.hpp"
#include "config/timeline/timeline.hpp"

namespace startile::detail {
namespace {

std::string choose_scheduler(const Settings& settings, bool has_gpu) {
  std::string name = environment("STARPU_SCHED").value_or(settings.scheduler);
  if (name.empty()) return has_gpu ? "dmdas" : "lws";
  const std::vector<std::string> known = scheduler_names();
  if (!environment("STARPU_SCHED_LIB") && std::find(known.begin(), known.end(), name) == known.end()) {
    refuse("unknown scheduler {}; StarPU has {}", quote(name), format_list(known));
  }
  // It gives a GPU only the tasks of StarPU's own examples, so those that need one would wait forever.
  if (has_gpu && name == "modular-gemm") {
    refuse("the scheduler {} cannot use a GPU; choose another, such as dmdas, or set STARPU_NCUDA=0", quote(name));
  }
  return name;
}

/// StarPU's modular schedulers fetch the data of every queued task at once, which fills a capped memory
/// with tiles that cannot be evicted. Those that predict when a task ends abort on the disk, which has no rate.
void fit_to_cap(const std::string& scheduler, ScopedEnvironment& variables) {
  if (!scheduler.starts_with("modular-")) return;
  const auto has = [&](const char* word) { return scheduler.find(word) != std::string::npos; };
  if (has("dmda") || has("heft") || has("heteroprio")) {
    refuse("the scheduler {} cannot work under a memory cap; choose another, such as dmdas or lws", quote(scheduler));
  }
  variables.set("STARPU_PREFETCH", "0");
}

void choose_gpus(starpu_conf& conf, const std::vector<GpuRoom>& gpus) {
  conf.ncuda = static_cast<int>(gpus.size());
  if (gpus.empty()) return;
  conf.use_explicit_workers_cuda_gpuid = 1;
  for (int i = 0; i < STARPU_NMAXWORKERS; ++i) conf.workers_cuda_gpuid[i] = gpus[i % gpus.size()].device;
}

/// What StarPU must read to keep to the rank's share of its GPUs.
void limit_gpus(const std::vector<GpuRoom>& gpus, ScopedEnvironment& variables) {
  // Small tiles would come from chunks of 32 MiB, on the device and in pinned memory. Under a limit that is not many
  // chunks, StarPU would wait forever for one.
  const auto is_small = [](const GpuRoom& gpu) { return gpu.mebibytes < 1024; };
  if ((!gpus.empty() && environment("STARPU_LIMIT_CPU_MEM")) || std::ranges::any_of(gpus, is_small)) {
    variables.set("STARPU_SUBALLOCATOR", "0");
  }
  variables.set("STARPU_WORKERS_CUDAID", std::nullopt);
  variables.set("STARPU_LIMIT_CUDA_MEM", std::nullopt);
  for (const auto& [device, mebibytes] : gpus) {
    variables.set(fmt::format("STARPU_LIMIT_CUDA_{}_MEM", device), std::to_string(mebibytes));
  }
}

void choose_cpus(starpu_conf& conf, const Settings& settings, const Cores& cores, int ranks,
                 ScopedEnvironment& variables) {
  const int plentiful = CoreSharing::can_pace_mpi() ? 16 : 3;
  const int for_mpi = ranks > 1 && cores.count() >= plentiful ? 1 : 0;
  const int for_main = count_in({"STARPU_MAIN_THREAD_BIND"}).value_or(0) != 0 ? 1 : 0;
  const int reserved = count_in({"STARPU_RESERVE_NCPU"}).value_or(for_mpi) + for_main;
  const int per_core = count_in({"STARPU_NTHREADS_PER_CORE"}).value_or(1);
  const int asked = count_in({"STARPU_NCPU", "STARPU_NCPUS"}).value_or(settings.cpu_workers);
  if (asked == 0) refuse("Startile needs at least one CPU worker, which reads and writes files");
  if (asked > STARPU_MAXCPUS) refuse("this StarPU is built for at most {} CPU workers", STARPU_MAXCPUS);
  const int workers =
      asked > 0 ? asked : std::clamp(per_core * (cores.count() - conf.ncuda - reserved), 1, STARPU_MAXCPUS);
  conf.ncpus = workers + for_main;  // which StarPU takes off again
  conf.reserve_ncpus = 0;

  if (environment("STARPU_WORKERS_CPUID") || environment("STARPU_WORKERS_COREID")) return;
  // Pinning pays only when the workers fill the cores; otherwise the system knows better where there is room.
  if (cores.exclusive() && workers + conf.ncuda + reserved == cores.count()) {
    std::string list;
    for (const int thread : cores.threads()) list += fmt::format("{} ", thread);
    list.pop_back();
    variables.set_default("STARPU_WORKERS_CPUID", list);
  } else {
    variables.set_default("STARPU_WORKERS_NOBIND", "1");
  }
}

/// Collective over the node. Its first rank starts alone: it may measure the buses, which others would disturb.
int start_starpu(starpu_conf& conf, const ModelFolder& models, const Communicator& node) {
  ScopedEnvironment folders;
  folders.set("STARPU_PERF_MODEL_DIR", models.path());
  // StarPU also looks in the home, and would write to a model that it finds there even if that is read-only.
  folders.set("XDG_CACHE_HOME", models.path());
  if (node.rank() != 0 || models.has_own_buses()) conf.bus_calibrate = 0;
  if (node.rank() != 0) {
    node.barrier();
    return starpu_init(&conf);
  }
  LockedFile lock = models.mend();
  const int status = starpu_init(&conf);
  lock.reset();
  node.barrier();
  return status;
}

}  // namespace

std::string version_of_starpu() {
  return fmt::format("{}.{}.{}", STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION, STARPU_RELEASE_VERSION);
}

std::vector<std::string> scheduler_names() {
  std::vector<std::string> names;
  for (starpu_sched_policy** policy = starpu_sched_get_predefined_policies(); *policy != nullptr; ++policy) {
    names.emplace_back((*policy)->policy_name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

StarpuSession::StarpuSession(const Settings& settings, const Communicator& world, const Communicator& node,
                             bool is_capped, ScopedEnvironment& variables)
    : transfers_(world.get()), cores_(node, settings.keeps_binding) {
  world.together([] {
    if (starpu_is_initialized() != 0) refuse("StarPU is running already: only one Runtime can exist at a time");
    check_starpu_variables();
  });
  const std::vector<GpuRoom> gpus = claim_gpus(settings, world, node);
  // StarPU has hwloc list the PCI devices to see which cores are near a GPU. That is half of the time to start.
  if (usable_gpu_count() == 0) variables.set_default("HWLOC_COMPONENTS", "-pci,-linuxio,-opencl,-gl");
  const std::optional<int> first_gpu = gpus.empty() ? std::nullopt : std::optional(gpus.front().device);
  if (first_gpu) select_gpu(*first_gpu);
  starpu_conf conf{};
  std::optional<ModelFolder> models;
  world.together([&] {
    starpu_conf_init(&conf);
    choose_gpus(conf, gpus);
    choose_cpus(conf, settings, cores_, world.size(), variables);
    require_room_for_threads(conf.ncpus + conf.ncuda);
    scheduler_ = choose_scheduler(settings, conf.ncuda > 0);
    limit_gpus(gpus, variables);
    if (is_capped) fit_to_cap(scheduler_, variables);
    models.emplace();
    const HostShape host{cores_.on_whole_node(), std::min(cores_.numa_nodes(), STARPU_MAXNUMANODES),
                         usable_gpu_count()};
    if (host.gpus > 0) models->describe_buses(host, first_gpu, conf.bus_calibrate > 0 && node.rank() == 0);
  });
  tracing_.emplace(settings.trace, world);
  conf.sched_policy_name = scheduler_.c_str();
  conf.nopencl = 0;
  conf.catch_signals = count_in({"STARPU_CATCH_SIGNALS"}).value_or(0);
  // The variables are in `conf` already. Read again, STARPU_RESERVE_NCPU would take its cores a second time.
  conf.precedence_over_environment_variables = 1;
  conf.will_use_mpi = 1;
  variables.set_default("STARPU_SILENT", "1");
  variables.set_default("STARPU_WORKERS_GETBIND", "0");
  if (!environment("STARPU_MPI_THREAD_CPUID") && !environment("STARPU_MPI_THREAD_COREID")) {
    variables.set_default("STARPU_MPI_NOBIND", "1");
  }
  // By codelet, not by model: heteroprio garbles names of 32 characters or more, and holds only 100 over all runs.
  variables.set_default("STARPU_HETEROPRIO_CODELET_GROUPING_STRATEGY", "1");
  // No codelet is parallel. And StarPU takes a team of workers for the single one that had its number in an earlier
  // session, so that each member runs the same task.
  variables.set_default("STARPU_MAX_WORKERSIZE", "1");
  if (first_gpu) {
    pinned_pages_.emplace(*first_gpu);
  } else {
    huge_pages_.emplace(settings.memory > 0);
  }

  const int status = start_starpu(conf, *models, node);
  try {
    world.together([&] {
      if (status != 0) fail("StarPU cannot start: {}", std::strerror(-status));
      // StarPU only warns, and runs its default instead.
      if (environment("STARPU_SCHED_LIB") && scheduler_ != starpu_sched_get_sched_policy()->policy_name) {
        refuse("neither StarPU nor STARPU_SCHED_LIB has a scheduler {}", quote(scheduler_));
      }
    });
  } catch (const Error&) {
    if (status == 0) starpu_shutdown();
    throw;
  }
  starpu_do_schedule();  // graph_test runs no task before this
  starpu_mpi_init_comm(nullptr, nullptr, 0, transfers_.get());

  cpu_workers_ = static_cast<int>(starpu_cpu_worker_get_count());
  cuda_workers_ = static_cast<int>(starpu_cuda_worker_get_count());
  core_sharing_.emplace(cpu_workers_);
  starpu_execute_on_each_worker([](void* /*unused*/) { keep_blas_on_this_thread(); }, nullptr, STARPU_CPU);
  if (cuda_workers_ > 0) gpu_libraries_.emplace();
  callers_gpu_.restore();
  if (count_in({"STARPU_MAIN_THREAD_BIND"}).value_or(0) == 0) cores_.release_caller();
  tracing_->begin(scheduler_, settings.memory);
}

StarpuSession::~StarpuSession() {
  {
    const TracedWait waiting;
    starpu_mpi_wait_for_all(transfers_.get());
    gpu_libraries_.reset();
    starpu_mpi_shutdown_comm(transfers_.get());
  }
  tracing_->seal();
  core_sharing_.reset();
  starpu_shutdown();
}

StarpuSession::Pause::Pause(const StarpuSession& session) : session_(session) {
  starpu_pause();
  session_.core_sharing_.reset();
}

StarpuSession::Pause::~Pause() {
  session_.core_sharing_.emplace(session_.cpu_workers_);
  starpu_resume();
}

}  // namespace startile::detail
