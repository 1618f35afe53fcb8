#include "codelets/registry.hpp"
#include "config/blas.hpp"
#include "config/context.hpp"
#include "config/gpus.hpp"
#include "drivers/job.hpp"

namespace startile::detail {
namespace {

void add(Report& report, const std::string& field, const std::string& label, const std::string& text) {
  report.field(field, text);
  report.line(label, text);
}

void describe_machine(Report& report, const Runtime& runtime) {
  const StarpuSession& starpu = runtime.context()->starpu();
  add(report, "topology", "node", starpu.cores().describe_node());
  Report::Names gpus;
  for (const Gpu& gpu : visible_gpus()) gpus.push_back(gpu.name);
  report.field("gpus", gpus);
  report.line("GPUs", gpus.empty() ? "none" : format_list(gpus));
  report.field("ranks", Index{runtime.ranks()});
  report.field("cpu_workers", Index{runtime.cpu_workers()});
  report.field("cuda_workers", Index{runtime.cuda_workers()});
  const std::vector<std::string> workers = runtime.context()->world().gather(
      fmt::format("{} on {}, {}", counted(starpu.cpu_workers(), "CPU worker"), starpu.cores().describe_share(),
                  counted(starpu.cuda_workers(), "GPU")));
  report.field("workers", workers);
  for (std::size_t rank = 0; rank < workers.size(); ++rank) report.line(fmt::format("rank {}", rank), workers[rank]);
}

void describe_codelets(Report& report) {
  std::map<std::string, Report::Names> codelets;
  for (const auto& [name, codelet] : all_codelets()) {
    std::vector<std::string> on_cpu;
    std::vector<std::string> on_gpu;
    for (const Implementation& implementation : codelet->implementations()) {
      codelets[name].push_back(implementation.name);
      (implementation.device == Device::cpu ? on_cpu : on_gpu).push_back(implementation.name);
    }
    report.line(codelets.size() == 1 ? "codelets" : "", fmt::format("{:16}CPU: {:22}GPU: {}", name, format_list(on_cpu),
                                                                    on_gpu.empty() ? "-" : format_list(on_gpu)));
  }
  report.field("codelets", codelets);
}

int run_info(const Options& options) {
  Job job(options, std::nullopt);
  Report& report = job.report();
  add(report, "version", "Startile", STARTILE_VERSION);
  add(report, "starpu", "StarPU", version_of_starpu());
  add(report, "cuda", "CUDA", cuda_version().empty() ? "none" : cuda_version());
  add(report, "blas", "BLAS", blas_version());
  add(report, "blas_kernel", "BLAS kernel", blas_kernel());
  describe_machine(report, job.runtime());
  add(report, "scheduler", "scheduler", job.runtime().scheduler());
  report.field("schedulers", scheduler_names());
  report.line("schedulers", format_list(scheduler_names()));
  describe_codelets(report);
  report.field("status", "ok");
  job.print_report();
  return exit_success;
}

}  // namespace

Command info_command() {
  return {
      "info",
      {},
      "Shows the topology, the workers, the BLAS kernel, the schedulers, and the codelets with their implementations.",
      "mpirun -np 2 startile info",
      with_runtime_options({}),
      run_info};
}

}  // namespace startile::detail
