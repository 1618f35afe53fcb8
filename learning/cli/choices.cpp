#include "learning/cli/choices.hpp"

#include "learning/cli/messages.hpp"
#include "learning/data/refuse.hpp"
#include "learning/network/chunk.hpp"

namespace startile::learning {
namespace {

/// A stray large label would silently add thousands of classes.
int count_classes(const Runtime& runtime, const Labels& labels) {
  const std::vector<Index>& counts = labels.counts();
  const Index absent = std::ranges::count(counts, 0);
  const auto classes = static_cast<int>(counts.size());
  if (classes - absent < 2)
    refuse("{}: every label is {}, so there is nothing to tell apart", labels.name(), classes - 1);
  if (2 * absent > classes) {
    refuse("{}: the label {} seems out of range, since only {} classes occur; number them from 0, or give --classes",
           labels.name(), classes - 1, classes - absent);
  }
  if (absent > 0) {
    warn(runtime, fmt::format("{} has no label {}; the model has the classes 0 to {}", labels.name(),
                              std::ranges::find(counts, 0) - counts.begin(), classes - 1));
  }
  return classes;
}

struct Defaults {
  double learning_rate;
  double momentum;
  double clip;
};

Defaults defaults_for(Method method, const Architecture& architecture, Index batch) {
  if (method == Method::sgd) return {0.1, 0.9, 1};
  if (method == Method::kfac) {
    const double share = std::min(1.0, std::sqrt(static_cast<double>(batch) / 1000));  // a small batch is noisy
    return {0.08 * share, 0.3, 0.3 * share};
  }
  // Adam moves every weight about as far as its rate, so a wide layer needs a lower one.
  return {architecture.is_lstm() ? 2.0 / std::max(100, std::ranges::max(architecture.hidden())) : 0.001, 0.9, 1};
}

void check_method(const Arguments& arguments, const Recipe& recipe, const Architecture& architecture) {
  if (recipe.method == Method::kfac) {
    if (architecture.is_lstm()) refuse("--optimizer kfac trains an mlp; for an lstm use adam or sgd");
    if (recipe.average_every != 1) refuse("with kfac all replicas share every step, so --average-every must be 1");
    return;
  }
  for (const char* option : {"damping", "refresh-every"}) {
    if (arguments.has(option)) refuse("--{} goes with --optimizer kfac", option);
  }
}

}  // namespace

Architecture choose_architecture(const Runtime& runtime, const Arguments& arguments, const Dataset& data) {
  const Samples& samples = data.samples;
  const bool is_lstm =
      arguments.choice("model", std::array{"mlp", "lstm"}).value_or(samples.are_sequences() ? 1 : 0) == 1;
  const std::optional<Index> classes = arguments.whole("classes", 2, most_classes);
  const std::optional<int> scaling = arguments.choice("scaling", std::array{"deviation", "range", "none"});
  Architecture architecture{
      stack_layers(samples.features(), arguments.sizes("hidden").value_or(std::vector{is_lstm ? 100 : 256}),
                   classes ? static_cast<int>(*classes) : count_classes(runtime, *data.labels), is_lstm),
      data.labels->are_per_step(),
      samples.scaling(scaling   ? static_cast<ScalingKind>(*scaling)
                      : is_lstm ? ScalingKind::deviation
                                : ScalingKind::range)};
  architecture.check(data);
  return architecture;
}

Recipe choose_recipe(const Runtime& runtime, const Arguments& arguments, const Architecture& architecture,
                     const Samples& samples) {
  const auto method =
      static_cast<Method>(arguments.choice("optimizer", method_names).value_or(static_cast<int>(Method::adam)));
  const Index replicas = arguments.whole("replicas", 1, 1 << 16).value_or(1);
  if (replicas > samples.count())
    refuse("--replicas {} is more than the {} samples of {}", replicas, samples.count(), samples.name());
  const Index most =
      arguments.whole("batch", 1).value_or(std::max<Index>(method == Method::kfac ? 1000 : 32, replicas));
  if (most < replicas)
    refuse("--batch counts the samples of all replicas, so {} is too few for --replicas {}", most, replicas);
  const Index batch = parts_needed(samples.count(), parts_needed(samples.count(), most));  // the largest that occurs
  const Index share = parts_needed(batch, replicas);
  const Defaults defaults = defaults_for(method, architecture, batch);
  const Recipe recipe{
      .method = method,
      .seed = static_cast<std::uint64_t>(arguments.whole("seed", 0, std::numeric_limits<Index>::max()).value_or(0)),
      .batch = batch,
      .tile = std::min(share, arguments.whole("tile", 1).value_or(default_tile(runtime, architecture, samples, share))),
      .replicas = static_cast<int>(replicas),
      .average_every = arguments.whole("average-every", 1).value_or(1),
      .learning_rate = arguments.real("learning-rate", Range::positive).value_or(defaults.learning_rate),
      .decay = arguments.real("decay", Range::up_to_one).value_or(0.97),
      .momentum = arguments.real("momentum", Range::below_one).value_or(defaults.momentum),
      .clip = arguments.real("clip", Range::not_negative).value_or(defaults.clip),
      .damping = arguments.real("damping", Range::not_negative).value_or(0.002),
      .refresh_every = arguments.whole("refresh-every", 1).value_or(4)};
  check_method(arguments, recipe, architecture);
  if (replicas < runtime.ranks())
    warn(runtime, fmt::format("--replicas {} leaves some of the {} ranks without samples", replicas, runtime.ranks()));
  return recipe;
}

}  // namespace startile::learning
