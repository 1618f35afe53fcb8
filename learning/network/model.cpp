#include "learning/network/model.hpp"

#include "learning/data/random.hpp"
#include "learning/data/refuse.hpp"

namespace startile::learning {

std::vector<int> Architecture::hidden() const {
  std::vector<int> units(depth() - 1);
  for (int l = 0; l + 1 < depth(); ++l) units[l] = layers[l].outputs;
  return units;
}

Index Architecture::parameters() const {
  Index count = 0;
  for (const Layer& layer : layers) count += layer.rows() * layer.cols();
  return count;
}

void Architecture::check(const Dataset& data) const {
  const auto& [samples, labels] = data;
  if (samples.are_sequences() != is_lstm() || samples.features() != layers[0].inputs) {
    refuse("{}: has the shape {}, and this {} takes samples x {}{} features", samples.name(), describe(samples.shape()),
           is_lstm() ? "lstm" : "mlp", is_lstm() ? "steps x " : "", layers[0].inputs);
  }
  if (labels && samples.steps() > 1 && labels->are_per_step() != is_per_step) {
    refuse("{}: has a label for each {}, and this lstm classifies each {}", labels->name(),
           is_per_step ? "sequence" : "step", is_per_step ? "step" : "sequence");
  }
}

std::vector<Layer> stack_layers(int features, const std::vector<int>& hidden, int classes, bool is_lstm) {
  constexpr Index most_weights = Index{1} << 27U;
  std::vector<Layer> layers;
  layers.reserve(hidden.size() + 1);
  for (const int units : hidden) layers.push_back({std::exchange(features, units), units, is_lstm});
  layers.push_back({features, classes, false});
  for (const Layer& layer : layers) {
    if (layer.rows() <= most_weights / layer.cols()) continue;
    refuse("a layer of {} units with {} inputs is too large; the limit is {} weights in a layer", layer.outputs,
           layer.inputs, most_weights);
  }
  return layers;
}

double first_weight(const Architecture& architecture, int layer, Index row, Index col, std::uint64_t seed) {
  const Layer& shape = architecture.layers[layer];
  // A forget gate that starts open lets early steps reach the loss.
  if (col == shape.inputs) return shape.is_lstm && row / shape.outputs == 1 ? 1 : 0;
  const double bound = 1 / std::sqrt(shape.is_lstm ? shape.outputs : shape.inputs);
  return bound * (2 * uniform(seed, Purpose::weights, layer, row + col * shape.rows()) - 1);
}

}  // namespace startile::learning
