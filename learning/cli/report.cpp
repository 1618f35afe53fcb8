#include "learning/cli/report.hpp"

#include <sys/resource.h>

#include <system_error>

#include "learning/cli/messages.hpp"
#include "startile/codelets/implementations.hpp"

namespace startile::learning {
namespace {

Index over_all_ranks(Index value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, operation, MPI_COMM_WORLD);
  return value;
}

nlohmann::ordered_json task_counts() {
  auto counts = nlohmann::ordered_json::object();
  for (const ImplementationName& implementation : list_implementations()) {
    if (const Index tasks = over_all_ranks(implementation.tasks, MPI_SUM); tasks > 0)
      counts[implementation.codelet][implementation.name] = tasks;
  }
  return counts;
}

Index peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return over_all_ranks(usage.ru_maxrss * 1024, MPI_MAX);
}

}  // namespace

void Report::line(const std::string& label, const std::string& text) {
  lines_ += fmt::format("{:8}  {}\n", label, text);
}

void Report::describe(const Architecture& architecture, bool is_single_precision) {
  const char* model = architecture.is_lstm() ? "lstm" : "mlp";
  const char* type = is_single_precision ? "f32" : "f64";
  field("model", model);
  field("hidden", architecture.hidden());
  field("classes", architecture.classes());
  field("parameters", architecture.parameters());
  field("type", type);
  line("model",
       fmt::format("{} from {} features through {} units to {} classes{}; {} parameters in {}", model,
                   architecture.layers[0].inputs, fmt::join(architecture.hidden(), ", "), architecture.classes(),
                   architecture.is_per_step ? " for each step" : "", architecture.parameters(), type));
}

void Report::describe(const Quality& quality) {
  field("test_accuracy", quality.accuracy);
  if (quality.auc) field("test_auc", *quality.auc);
  const std::string area = !quality.auc               ? ""
                           : std::isnan(*quality.auc) ? ", and no ROC curve, since the labels have one class"
                                                      : fmt::format(", area under the ROC curve {:.4f}", *quality.auc);
  line("test", fmt::format("accuracy {:.4f}{}", quality.accuracy, area));
}

int Report::finish(const std::string& status, const std::string& message) {
  std::vector<std::string> phases;
  for (const std::string name : {"load", "setup", "test", "save"}) {
    field(name + "_seconds", seconds_[name]);
    if (seconds_[name] > 0) phases.push_back(fmt::format("{} {:.3g} s", name, seconds_[name]));
  }
  field("ranks", runtime_.ranks());
  field("cpu_workers", runtime_.cpu_workers());
  field("cuda_workers", runtime_.cuda_workers());
  field("scheduler", runtime_.scheduler());
  field("implementations", task_counts());
  field("peak_memory_bytes", peak_memory_bytes());
  field("status", status);
  if (!message.empty()) field("message", message);
  line("besides", fmt::format("{}", fmt::join(phases, ", ")));
  line("ran on", fmt::format("ranks {}, CPU workers {}, GPUs {}, scheduler {}", runtime_.ranks(),
                             runtime_.cpu_workers(), runtime_.cuda_workers(), runtime_.scheduler()));
  line("status", status);
  runtime_.together([&] {
    if (runtime_.rank() != 0) return;
    print(as_json_ ? fields_.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n" : lines_);
    if (!message.empty()) tell(message);
  });
  return message.empty() ? 0 : exit_numerical_failure;
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw SystemError("cannot write to standard output: " + std::generic_category().message(errno));
}

}  // namespace startile::learning
