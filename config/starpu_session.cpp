#include "config/starpu_session.hpp"

#include <starpu.h>
#include <starpu_mpi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "config/message.hpp"
#include "config/model_folder.hpp"
#include "config/starpu_variables.hpp"

namespace startile::detail {
namespace {

std::string choose_scheduler(const Settings& settings, bool has_gpu) {
  std::string name = environment("STARPU_SCHED").value_or(settings.scheduler);
  if (name.empty()) return has_gpu ? "dmdas" : "lws";
  const std::vector<std::string> known = scheduler_names();
  if (!environment("STARPU_SCHED_LIB") && std::find(known.begin(), known.end(), name) == known.end()) {
    refuse("unknown scheduler {}; StarPU has {}", quote(name), format_list(known));
  }
  return name;
}

/// Collective over the node. The CUDA device numbers that are this rank's.
Share gpu_share(const Communicator& node) {
  const std::vector<Gpu> gpus = visible_gpus();
  std::string identity;
  for (const Gpu& gpu : gpus) identity += gpu.bus_id + " ";
  return share_among(node, identity, static_cast<int>(gpus.size()));
}

void choose_gpus(starpu_conf& conf, const Settings& settings, const Share& share) {
  const int asked = count_in({"STARPU_NCUDA"}).value_or(settings.cuda_workers);
  const auto visible = static_cast<int>(visible_gpus().size());
  conf.ncuda = std::min({asked < 0 ? share.count : asked, visible, STARPU_MAXCUDADEVS});
  if (conf.ncuda == 0) return;
  conf.use_explicit_workers_cuda_gpuid = 1;
  for (int i = 0; i < STARPU_NMAXWORKERS; ++i) conf.workers_cuda_gpuid[i] = (share.first + i) % visible;
}

void choose_cpus(starpu_conf& conf, const Settings& settings, const Cores& cores, int ranks,
                 EnvironmentDefaults& defaults) {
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
    defaults.set("STARPU_WORKERS_CPUID", list);
  } else {
    defaults.set("STARPU_WORKERS_NOBIND", "1");
  }
}

/// Gives an environment variable another value while it lives, even if the user set it.
class VariableOverride {
 public:
  VariableOverride(const char* name, const std::string& value) : name_(name), former_(environment(name)) {
    setenv(name_, value.c_str(), 1);
  }
  VariableOverride(const VariableOverride&) = delete;
  VariableOverride& operator=(const VariableOverride&) = delete;
  ~VariableOverride() { former_ ? setenv(name_, former_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> former_;
};

/// Collective over the node. Its first rank starts alone: it may measure the buses, which others would disturb.
int start_starpu(starpu_conf& conf, const ModelFolder& models, const Communicator& node) {
  const VariableOverride folder("STARPU_PERF_MODEL_DIR", models.path());
  // StarPU also looks in the home, and would write to a model that it finds there even if that is read-only.
  const VariableOverride home("XDG_CACHE_HOME", models.path());
  if (node.rank() != 0) {
    node.barrier();
    conf.bus_calibrate = 0;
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

StarpuSession::StarpuSession(const Settings& settings, const Communicator& world, const Communicator& node)
    : transfers_(world.get()), cores_(node) {
  const Share gpus = gpu_share(node);
  starpu_conf conf{};
  std::optional<ModelFolder> models;
  world.together([&] {
    if (starpu_is_initialized() != 0) refuse("StarPU is running already: only one Runtime can exist at a time");
    check_starpu_variables();
    starpu_conf_init(&conf);
    choose_gpus(conf, settings, gpus);
    choose_cpus(conf, settings, cores_, world.size(), defaults_);
    scheduler_ = choose_scheduler(settings, conf.ncuda > 0);
    models.emplace();
  });
  tracing_.emplace(settings.trace, world);
  conf.sched_policy_name = scheduler_.c_str();
  conf.nopencl = 0;
  conf.catch_signals = count_in({"STARPU_CATCH_SIGNALS"}).value_or(0);
  // The variables are in `conf` already. Read again, STARPU_RESERVE_NCPU would take its cores a second time.
  conf.precedence_over_environment_variables = 1;
  conf.will_use_mpi = 1;
  defaults_.set("STARPU_SILENT", "1");
  defaults_.set("STARPU_WORKERS_GETBIND", "0");
  if (!environment("STARPU_MPI_THREAD_CPUID") && !environment("STARPU_MPI_THREAD_COREID")) {
    defaults_.set("STARPU_MPI_NOBIND", "1");
  }
  // By codelet, not by model: heteroprio garbles names of 32 characters or more, and holds only 100 over all runs.
  defaults_.set("STARPU_HETEROPRIO_CODELET_GROUPING_STRATEGY", "1");
  if (conf.ncuda == 0) huge_pages_.emplace(settings.memory > 0);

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
  if (cuda_workers_ > 0) gpu_libraries_.emplace();
}

StarpuSession::~StarpuSession() {
  starpu_mpi_wait_for_all(transfers_.get());
  gpu_libraries_.reset();
  starpu_mpi_shutdown_comm(transfers_.get());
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
