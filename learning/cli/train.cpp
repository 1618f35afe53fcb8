#include "learning/cli/choices.hpp"
#include "learning/cli/commands.hpp"
#include "learning/cli/messages.hpp"
#include "learning/cli/report.hpp"
#include "learning/data/refuse.hpp"
#include "learning/network/model_file.hpp"

namespace startile::learning {
namespace {

Course course_from(const Arguments& arguments) {
  Course course;
  course.epochs = arguments.whole("epochs", 0, 1 << 24).value_or(20);
  course.record_every = arguments.whole("record-every", 1);
  course.goal = arguments.real("stop-at-accuracy", Range::up_to_one);
  if (course.goal && !arguments.has("test")) refuse("--stop-at-accuracy needs --test");
  return course;
}

void describe_training(Report& report, const Recipe& recipe, const Training& training) {
  const char* optimizer = method_names.at(static_cast<std::size_t>(recipe.method));
  const Progress& progress = training.progress;
  const double rate = training.samples > 0 ? static_cast<double>(training.samples) / training.seconds : 0;
  report.field("optimizer", optimizer);
  report.field("batch", recipe.batch);
  report.field("replicas", recipe.replicas);
  report.field("learning_rate", recipe.learning_rate);
  report.field("tile", recipe.tile);
  report.field("epochs", parts_needed(progress.steps, progress.steps_per_epoch));
  report.field("steps", progress.steps);
  report.field("resumed_from", training.resumed_from);
  report.field("loss", progress.loss.value());
  if (training.damping) report.field("damping", *training.damping);
  report.field("seconds", training.seconds);
  report.field("samples_per_second", rate);
  report.field("bytes_sent", training.bytes_sent);
  report.line("training", fmt::format("{} at the rate {:.3g}, {} steps, batch {}, replicas {}", optimizer,
                                      recipe.learning_rate, progress.steps, recipe.batch, recipe.replicas));
  if (training.resumed_from > 0)
    report.line("resumed", fmt::format("after step {}, from a checkpoint", training.resumed_from));
  if (training.damping > recipe.damping)
    report.line("damping", fmt::format("raised to {:.3g} after a failed factorisation", *training.damping));
  if (progress.steps > 0) report.line("loss", fmt::format("{:.4g} in the last epoch", progress.loss.value()));
  report.line("time", fmt::format("{:.4g} s, {:.0f} samples per second", training.seconds, rate));
}

/// The call that trains, with what it needs only meanwhile.
template <class T>
Training train_watched(const Runtime& runtime, const Arguments& arguments, const Architecture& architecture,
                       const SharedDataset& data, const Recipe& recipe, Course course) {
  ProgressDisplay display(runtime.rank() == 0 && !arguments.has("quiet"), course.epochs);
  course.show = [&](const Progress& progress) { display.show(progress); };
  try {
    return train<T>(runtime, architecture, data, recipe, course);
  } catch (const SystemError& error) {
    if (std::string_view(error.what()).find("memory") == std::string_view::npos) throw;
    throw SystemError(fmt::format("{} (a smaller --batch, --hidden or --replicas needs less)", error.what()));
  }
}

template <class T>
int train_in(const Runtime& runtime, const Arguments& arguments) {
  Report report(runtime, arguments, "train");
  Course course = course_from(arguments);
  const std::optional<std::string> output = output_file(runtime, arguments, "output", ".npz");
  const std::optional<std::string> history = output_file(runtime, arguments, "history", ".csv");
  const std::optional<int> classes(arguments.whole("classes", 2, most_classes));
  const SharedDataset data =
      report.timed("load", [&] { return load_dataset(runtime, *arguments.operand(0), arguments.operand(1), classes); });
  const Architecture architecture = choose_architecture(runtime, arguments, *data);
  const Recipe recipe = choose_recipe(runtime, arguments, architecture, data->samples);

  SharedDataset test_data;
  if (const std::vector<std::string> names = arguments.texts("test"); !names.empty()) {
    test_data = report.timed(
        "load", [&] { return load_dataset(runtime, names.end()[-2], names.back(), architecture.classes()); });
    architecture.check(*test_data);
  }
  const auto test = [&](const Model& model) {
    return report.timed("test", [&] {
      return quality_of(predict<T>(runtime, model, test_data, arguments.whole("tile", 1)), *test_data->labels);
    });
  };
  if (test_data && (history || course.goal)) course.test = [&](const Model& model) { return test(model).accuracy; };

  const double interval = arguments.real("checkpoint-every", Range::not_negative).value_or(600);
  std::optional<Checkpoint> checkpoint;
  if (const auto folder = arguments.text("checkpoint"))
    course.checkpoint = &checkpoint.emplace(runtime, *folder, interval);
  const Training training =
      report.timed("setup", [&] { return train_watched<T>(runtime, arguments, architecture, data, recipe, course); });
  report.add_seconds("setup", -training.seconds - report.seconds("test"));

  report.describe(architecture, std::is_same_v<T, float>);
  describe_training(report, recipe, training);
  const auto save = [&](const std::string& path, const auto& write) {
    report.timed("save", write);
    report.line("saved", path);
  };
  if (output && training.model) save(*output, [&] { save_model(runtime, *training.model, *output); });
  if (history)
    save(*history,
         [&] { training.history.save(runtime, *history, training.progress.steps_per_epoch, test_data != nullptr); });
  if (!training.model) {
    return report.finish(
        "diverged",
        fmt::format("the training diverged: {}; no model was saved. Try a --learning-rate below {:.3g}{}",
                    training.divergence, recipe.learning_rate, training.damping ? ", or more --damping" : ""));
  }
  if (!test_data) return report.finish();
  const Quality quality = test(*training.model);
  report.describe(quality);
  if (quality.accuracy >= course.goal.value_or(0)) return report.finish();
  return report.finish("max_epochs",
                       fmt::format("the test accuracy is {:.4f} at the end, and {} was asked for; try more --epochs",
                                   quality.accuracy, *course.goal));
}

int run_train(const Runtime& runtime, const Arguments& arguments) {
  const bool is_single_precision = wants_single_precision(arguments).value_or(true);
  choose_implementations(runtime, arguments, is_single_precision);
  return is_single_precision ? train_in<float>(runtime, arguments) : train_in<double>(runtime, arguments);
}

}  // namespace

Subcommand train_command() {
  return {
      "train",
      {"X", "Y"},
      "Trains a classifier. X is samples x features, or samples x steps x features with NaN after each sequence's "
      "end.\n"
      "Y has a class from 0 for each sample, or for each step.",
      with_shared_options({
          {"output,o", "FILE", "save the model, as .npz"},
          {"test", "XT YT", "report the accuracy on these samples and labels"},
          {"model", "mlp|lstm", "default: lstm if X has three dimensions"},
          {"hidden", "N[,N...]", "the units of each hidden layer (default: mlp 256, lstm 100)"},
          {"classes", "N", "default: the largest label, plus 1"},
          {"scaling", "deviation|range|none", "what each feature is divided by (default: mlp range, lstm deviation)"},
          {"optimizer", "sgd|adam|kfac", "default adam; kfac is for an mlp"},
          {"epochs", "N", "passes over the samples (default 20)"},
          {"batch", "N", "the most samples in a step, over all replicas (default 32, kfac 1000)"},
          {"learning-rate", "X", "default: chosen for the optimizer, the model and the batch"},
          {"decay", "X", "multiplies the learning rate after each epoch (default 0.97)"},
          {"momentum", "X", "default 0.9, kfac 0.3"},
          {"clip", "X", "the longest gradient, or kfac's longest step; 0 for any (default 1, kfac up to 0.3)"},
          {"replicas", "N", "copies of the model, each with its share of a batch (default 1)"},
          {"average-every", "STEPS", "how often the replicas take their mean (default 1)"},
          {"damping", "X", "what kfac adds to the curvature (default 0.002)"},
          {"refresh-every", "STEPS", "how often kfac renews the curvature after step 8 (default 4)"},
          {"seed", "N", "of the first weights and the order of the samples (default 0)"},
          {"history", "FILE", "save the loss curve as .csv, with the accuracy if there is a test"},
          {"stop-at-accuracy", "X", "stop once the test reaches this; exit 3 if it never does"},
          {"record-every", "STEPS", "how often those two look (default: once in an epoch)"},
          {"checkpoint", "DIR", "save progress there; the same command resumes from it"},
          {"checkpoint-every", "SECONDS", "how often (default 600); also at the end, on SIGUSR1 and SIGTERM"},
      }),
      run_train};
}

}  // namespace startile::learning
