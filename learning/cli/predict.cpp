#include "learning/cli/commands.hpp"
#include "learning/cli/report.hpp"
#include "learning/data/refuse.hpp"
#include "learning/network/model_file.hpp"

namespace startile::learning {
namespace {

template <class T>
void predict_in(const Runtime& runtime, const Arguments& arguments, const Model& model, const SharedDataset& data,
                const std::optional<std::string>& output, Report& report) {
  const Stopwatch watch;
  const Index sent_before = runtime.bytes_sent();
  const Scores<T> scores = predict<T>(runtime, model, data, arguments.whole("tile", 1));
  const double seconds = watch.seconds();
  report.field("samples", data->samples.count());
  report.field("seconds", seconds);
  report.field("samples_per_second", static_cast<double>(data->samples.count()) / seconds);
  report.field("bytes_sent", runtime.bytes_sent() - sent_before);
  report.line("time", fmt::format("{:.4g} s for {} samples", seconds, data->samples.count()));

  std::vector<Index> counts(scores.classes());
  for_each_score(scores, [&](Index /*sample*/, int /*step*/, std::span<const T> own) { ++counts[likeliest(own)]; });
  report.field("class_counts", counts);
  report.line("classes", fmt::format("the likeliest in {} cases", fmt::join(counts, ", ")));
  if (data->labels) report.describe(quality_of(scores, *data->labels));
  if (!output) return;
  report.timed("save", [&] { save_scores(runtime, scores, *output); });
  report.line("saved", *output);
}

int run_predict(const Runtime& runtime, const Arguments& arguments) {
  Report report(runtime, arguments, "predict");
  const std::optional<std::string> output = output_file(runtime, arguments, "output", "");
  const Model model = report.timed("load", [&] { return load_model(runtime, *arguments.operand(0)); });
  if (model.architecture.is_per_step && output && !output->ends_with(".npy") && !output->ends_with(".npz"))
    refuse("scores for each step have three dimensions, so {:?} must end in .npy or .npz", *output);
  const bool is_single_precision = wants_single_precision(arguments).value_or(model.is_single_precision);
  choose_implementations(runtime, arguments, is_single_precision);
  const SharedDataset data = report.timed("load", [&] {
    return load_dataset(runtime, *arguments.operand(1), arguments.operand(2), model.architecture.classes());
  });
  report.describe(model.architecture, is_single_precision);
  (is_single_precision ? predict_in<float> : predict_in<double>)(runtime, arguments, model, data, output, report);
  return report.finish();
}

}  // namespace

Subcommand predict_command() {
  return {
      "predict",
      {"MODEL", "X", "[Y]"},
      "Gives the probability of each class for the samples X. With their labels Y, it also gives the accuracy.",
      with_shared_options({{"output,o", "FILE", "save the scores: samples x classes, or samples x steps x classes"}}),
      run_predict};
}

}  // namespace startile::learning
