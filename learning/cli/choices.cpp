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

/// Adam moves every weight about as far as its rate, so a wide layer needs a lower one.
double default_rate(Method method, const Architecture& architecture) {
  if (method != Method::adam) return 0.1;
  return architecture.is_lstm() ? 2.0 / std::max(100, std::ranges::max(architecture.hidden())) : 0.001;
}

void check_fit(const Arguments& arguments, const Recipe& recipe, const Architecture& architecture,
               const Samples& samples) {
  if (recipe.replicas > samples.count())
    refuse("--replicas {} is more than the {} samples of {}", recipe.replicas, samples.count(), samples.name());
  if (recipe.batch < recipe.replicas)
    refuse("--batch counts the samples of all replicas, so {} is too few for --replicas {}", recipe.batch,
           recipe.replicas);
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
  const auto positive = [&](const char* name) {
    return arguments.real(name, "above 0", [](double x) { return x > 0; });
  };
  const auto not_negative = [&](const char* name) {
    return arguments.real(name, "of at least 0", [](double x) { return x >= 0; });
  };
  const auto method =
      static_cast<Method>(arguments.choice("optimizer", method_names).value_or(static_cast<int>(Method::adam)));
  const bool is_kfac = method == Method::kfac;
  const Index replicas = arguments.whole("replicas", 1, 1 << 16).value_or(1);
  Recipe recipe{
      .method = method,
      .seed = static_cast<std::uint64_t>(arguments.whole("seed", 0, std::numeric_limits<Index>::max()).value_or(0)),
      .batch = arguments.whole("batch", 1).value_or(std::max<Index>(is_kfac ? 512 : 32, replicas)),
      .tile = 0,
      .replicas = static_cast<int>(replicas),
      .average_every = arguments.whole("average-every", 1).value_or(1),
      .learning_rate = positive("learning-rate").value_or(default_rate(method, architecture)),
      .decay =
          arguments.real("decay", "above 0 and at most 1", [](double x) { return x > 0 && x <= 1; }).value_or(0.97),
      .momentum = arguments.real("momentum", "from 0 to below 1", [](double x) { return x >= 0 && x < 1; })
                      .value_or(is_kfac ? 0.5 : 0.9),
      .clip = not_negative("clip").value_or(is_kfac ? 0.1 : 1),
      .damping = not_negative("damping").value_or(0.003),
      .refresh_every = arguments.whole("refresh-every", 1).value_or(2)};
  check_fit(arguments, recipe, architecture, samples);
  recipe.batch = parts_needed(samples.count(), parts_needed(samples.count(), recipe.batch));  // the largest that occurs
  const Index share = parts_needed(recipe.batch, replicas);
  recipe.tile =
      std::min(share, arguments.whole("tile", 1).value_or(default_tile(runtime, architecture, samples, share)));
  if (replicas < runtime.ranks())
    warn(runtime, fmt::format("--replicas {} leaves some of the {} ranks without samples", replicas, runtime.ranks()));
  return recipe;
}

}  // namespace startile::learning
