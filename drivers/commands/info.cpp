#include "codelets/registry/registry.hpp"
#include "config/gpu/gpus.hpp"
#include "config/runtime/blas.hpp"
#include "config/runtime/context.hpp"
#include "drivers/commands/job.hpp"
#include "tasks/check/verify/verify.hpp"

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

void describe_codelets(Report& report, bool with_lines) {
  std::map<std::string, Report::Names> codelets;
  for (const auto& [name, codelet] : all_codelets()) {
    std::vector<std::string> on_cpu;
    std::vector<std::string> on_gpu;
    for (const Implementation& implementation : codelet->implementations()) {
      codelets[name].push_back(implementation.name);
      (implementation.device == Device::cpu ? on_cpu : on_gpu).push_back(implementation.name);
    }
    if (!with_lines) continue;
    report.line(
        codelets.size() == 1 ? "codelets" : "",
        fmt::format("{:15} CPU: {:25} GPU: {}", name, format_list(on_cpu), on_gpu.empty() ? "-" : format_list(on_gpu)));
  }
  report.field("codelets", codelets);
}

/// Adds a line and a record for one implementation. Returns what is wrong with it, if anything.
std::string try_implementation(Job& job, AnyCodelet& codelet, const Implementation& implementation,
                               Report::Records& records) {
  const Runtime& runtime = job.runtime();
  const bool on_cpu = implementation.device == Device::cpu;
  Report::Record& record = records.emplace_back(Report::Record{
      {"codelet", codelet.name()}, {"implementation", implementation.name}, {"device", on_cpu ? "cpu" : "cuda"}});
  const auto conclude = [&](const std::string& status, const std::string& details) {
    record.emplace_back("status", status);
    job.report().line(records.size() == 1 ? "codelets" : "",
                      fmt::format("{:26} {} {:8}{}", codelet.name() + "=" + implementation.name, on_cpu ? "CPU" : "GPU",
                                  status, details));
    return status == "failed" ? fmt::format("{}={} is wrong: {}", codelet.name(), implementation.name, details) : "";
  };
  if (!has_sample(codelet)) return conclude("skipped", "Startile has no sample for this codelet");
  if (!on_cpu && runtime.context()->world().any(runtime.context()->starpu().cuda_workers() == 0)) {
    return conclude("skipped", "it needs a GPU on every rank");
  }
  const Verdict verdict = verify(runtime, codelet, implementation);
  if (verdict.skipped) return conclude("skipped", verdict.problem);
  record.emplace_back("check_error", verdict.error_ratio);
  if (!verdict.passed()) return conclude("failed", verdict.problem);
  const Rate rate = measure_rate(runtime, codelet, implementation);
  const bool counts_flops = rate.flops > 0;
  const double per_second = (counts_flops ? rate.flops : rate.bytes) / rate.seconds;
  record.emplace_back("type", std::string(name_of(rate.type)));
  record.emplace_back("seconds", rate.seconds);
  record.emplace_back(counts_flops ? "gflops" : "bytes_per_second", counts_flops ? per_second / 1e9 : per_second);
  return conclude("passed", fmt::format("{:9.1f} {:8}{:10.2f} us a call, in {}", per_second / 1e9,
                                        counts_flops ? "GFLOP/s" : "GB/s", 1e6 * rate.seconds, name_of(rate.type)));
}

/// Returns what is wrong with those that failed.
std::vector<std::string> try_codelets(Job& job) {
  Report::Records records;
  std::vector<std::string> problems;
  for (const auto& [name, codelet] : all_codelets()) {
    for (const Implementation& implementation : codelet->implementations()) {
      std::string problem = try_implementation(job, *codelet, implementation, records);
      if (!problem.empty()) problems.push_back(std::move(problem));
    }
  }
  job.report().field("verification", records);
  return problems;
}

int run_info(const Options& options) {
  const bool verifies = options.flag("verify");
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
  describe_codelets(report, !verifies);
  const std::vector<std::string> problems = verifies ? try_codelets(job) : std::vector<std::string>();
  report.field("status", problems.empty() ? "ok" : "check_failed");
  job.print_report();
  if (problems.empty()) return exit_success;
  if (job.runtime().rank() == 0) tell(format_list(problems));
  return exit_numerical_failure;
}

}  // namespace

Command info_command() {
  return {
      "info",
      {},
      "Shows the topology, the workers, the BLAS kernel, the schedulers, and the codelets with their implementations.",
      "mpirun -np 2 startile info",
      with_runtime_options({{"verify", "", "check each implementation against its reference, and show its rate"}}),
      run_info};
}

}  // namespace startile::detail
