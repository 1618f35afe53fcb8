#include "config/starpu_session.hpp"

#include <starpu.h>
#include <starpu_mpi.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "config/message.hpp"

namespace startile::detail {
namespace {

/// The count in the first of these variables that is set. StarPU would abort on one that is not a number.
std::optional<int> count_in(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    const std::optional<std::string> text = environment(variable);
    if (!text) continue;
    int count = -1;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, count).ptr != end || count < 0) {
      refuse("{} must be a whole number, not {}", variable, quote(*text));
    }
    return count;
  }
  return std::nullopt;
}

std::string choose_scheduler(const Settings& settings, bool has_gpu) {
  std::string name = environment("STARPU_SCHED").value_or(settings.scheduler);
  if (name.empty()) return has_gpu ? "dmdas" : "lws";
  const std::vector<std::string> known = scheduler_names();
  if (!environment("STARPU_SCHED_LIB") && std::find(known.begin(), known.end(), name) == known.end()) {
    refuse("unknown scheduler {}; StarPU has {}", quote(name), format_list(known));
  }
  return name;
}

bool is_writable_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

/// StarPU aborts if it cannot write its calibration, so a read-only home sends that to the temporary folder.
void find_home_for_models(EnvironmentDefaults& defaults) {
  std::optional<std::string> folder = environment("STARPU_PERF_MODEL_DIR");
  if (!folder) {
    for (const char* variable : {"XDG_CACHE_HOME", "STARPU_HOME", "HOME"}) {
      const std::optional<std::string> home = environment(variable);
      if (home && is_writable_folder(*home + "/.starpu/sampling")) return;
      if (home) break;
    }
    folder = fmt::format("{}/startile-models-{}", environment("TMPDIR").value_or("/tmp"), getuid());
    defaults.set("STARPU_PERF_MODEL_DIR", *folder);
  }
  if (!is_writable_folder(*folder)) {
    fail("cannot write StarPU's performance models to {}; set STARPU_PERF_MODEL_DIR to a writable folder", *folder);
  }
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
  const int reserved = count_in({"STARPU_RESERVE_NCPU"}).value_or(for_mpi);
  const int asked = count_in({"STARPU_NCPU", "STARPU_NCPUS"}).value_or(settings.cpu_workers);
  if (asked == 0) refuse("Startile needs at least one CPU worker, which reads and writes files");
  if (asked > STARPU_MAXCPUS) refuse("this StarPU is built for at most {} CPU workers", STARPU_MAXCPUS);
  conf.ncpus = asked > 0 ? asked : std::clamp(cores.count() - conf.ncuda - reserved, 1, STARPU_MAXCPUS);
  conf.reserve_ncpus = 0;

  if (environment("STARPU_WORKERS_CPUID") || environment("STARPU_WORKERS_COREID")) return;
  // Pinning pays only when the workers fill the cores; otherwise the system knows better where there is room.
  if (cores.exclusive() && conf.ncpus + conf.ncuda + reserved == cores.count()) {
    std::string list;
    for (const int thread : cores.threads()) list += fmt::format("{} ", thread);
    list.pop_back();
    defaults.set("STARPU_WORKERS_CPUID", list);
  } else {
    defaults.set("STARPU_WORKERS_NOBIND", "1");
  }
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
  world.together([&] {
    if (starpu_is_initialized() != 0) refuse("StarPU is running already: only one Runtime can exist at a time");
    count_in({"STARPU_NCPU", "STARPU_NCPUS"});
    count_in({"STARPU_NCUDA"});
    count_in({"STARPU_RESERVE_NCPU"});
    starpu_conf_init(&conf);
    choose_gpus(conf, settings, gpus);
    choose_cpus(conf, settings, cores_, world.size(), defaults_);
    scheduler_ = choose_scheduler(settings, conf.ncuda > 0);
    find_home_for_models(defaults_);
  });
  tracing_.emplace(settings.trace, world);
  conf.sched_policy_name = scheduler_.c_str();
  conf.nopencl = 0;
  conf.catch_signals = 0;
  conf.will_use_mpi = 1;
  defaults_.set("STARPU_SILENT", "1");
  defaults_.set("STARPU_WORKERS_GETBIND", "0");
  if (!environment("STARPU_MPI_THREAD_CPUID") && !environment("STARPU_MPI_THREAD_COREID")) {
    defaults_.set("STARPU_MPI_NOBIND", "1");
  }
  if (conf.ncuda == 0) huge_pages_.emplace();

  // A node's first rank starts alone: it may calibrate the bus, and the others would read a half-written file.
  if (node.rank() != 0) node.barrier();
  const int status = starpu_init(&conf);
  if (node.rank() == 0) node.barrier();
  try {
    world.together([&] {
      if (status != 0) fail("StarPU cannot start: {}", std::strerror(-status));
    });
  } catch (const Error&) {
    if (status == 0) starpu_shutdown();
    throw;
  }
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

}  // namespace startile::detail
