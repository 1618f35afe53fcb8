#include "learning/network/model_file.hpp"

#include <numeric>

#include "learning/data/refuse.hpp"

namespace startile::learning {
namespace {

constexpr Index model_version = 1;

/// One array of a layer: some columns of its weights, stored by rows.
struct LayerPart {
  std::string name;
  std::vector<Index> shape;
  Index first_col;

  [[nodiscard]] Index size() const { return shape[0] * width(); }
  /// Where the array's entry k lies among the weights.
  [[nodiscard]] Index place(Index k) const { return k / width() + (first_col + k % width()) * shape[0]; }
  [[nodiscard]] Index width() const { return shape.size() == 2 ? shape[1] : 1; }
};

std::vector<LayerPart> parts_of(const Layer& layer, int number) {
  std::vector<LayerPart> parts{{fmt::format("weight_{}", number), {layer.rows(), layer.inputs}, 0},
                               {fmt::format("bias_{}", number), {layer.rows()}, layer.inputs}};
  if (layer.is_lstm)
    parts.push_back({fmt::format("recurrent_{}", number), {layer.rows(), layer.outputs}, layer.inputs + 1});
  return parts;
}

class ModelReader {
 public:
  ModelReader(const Runtime& runtime, const std::string& path)
      : runtime_(runtime), path_(path), names_(list_arrays(runtime, path)) {}

  [[nodiscard]] bool has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }

  [[nodiscard]] ArrayReader open(const std::string& name) const {
    if (!has(name)) refuse("{}: is not a model of startile-learn: it lacks the array {}", path_, name);
    return {runtime_, path_ + ":" + name};
  }

  [[nodiscard]] std::vector<double> values(const std::string& name, const std::vector<Index>& shape) const {
    const ArrayReader array = open(name);
    if (array.shape() != shape)
      refuse("{}: its {} has the shape {}, and the other arrays need {}", path_, name, describe(array.shape()),
             describe(shape));
    std::vector<double> all(std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies()));
    array.read(0, all);
    if (!std::ranges::all_of(all, [](double value) { return std::isfinite(value); }))
      refuse("{}: its {} has a value that is not finite", path_, name);
    return all;
  }

  /// The size of a vector.
  [[nodiscard]] int length(const std::string& name) const {
    const std::vector<Index> shape = open(name).shape();
    if (shape.size() != 1 || shape[0] < 1 || shape[0] > std::numeric_limits<int>::max())
      refuse("{}: its {} has the shape {}, and must be a vector", path_, name, describe(shape));
    return static_cast<int>(shape[0]);
  }

 private:
  const Runtime& runtime_;
  const std::string& path_;
  std::vector<std::string> names_;
};

Architecture read_architecture(const ModelReader& file) {
  const bool is_lstm = file.has("recurrent_0");
  std::vector<int> hidden;
  do {
    hidden.push_back((file.length(fmt::format("bias_{}", hidden.size())) - 1) / (is_lstm ? lstm_gates : 1) + 1);
  } while (file.has(fmt::format("weight_{}", hidden.size() + 1)));
  const int features = file.length("input_mean");
  return {stack_layers(features, hidden, file.length(fmt::format("bias_{}", hidden.size())), is_lstm),
          is_lstm && file.values("per_step", {})[0] != 0,
          {file.values("input_mean", {features}), file.values("input_scale", {features})}};
}

}  // namespace

void save_model(const Runtime& runtime, const Model& model, const std::string& path) {
  const auto& [layers, is_per_step, scaling] = model.architecture;
  std::vector<NamedValues> arrays{{"version", {}, std::vector{model_version}},
                                  {"per_step", {}, std::vector{Index{is_per_step ? 1 : 0}}},
                                  {"input_mean", {layers[0].inputs}, scaling.mean},
                                  {"input_scale", {layers[0].inputs}, scaling.scale}};
  for (int layer = 0; layer < std::ssize(layers); ++layer) {
    for (const LayerPart& part : parts_of(layers[layer], layer)) {
      std::vector<double> values(part.size());
      for (Index k = 0; k < part.size(); ++k) values[k] = model.weights[layer][part.place(k)];
      arrays.push_back({part.name, part.shape, values});
      if (model.is_single_precision) arrays.back().values = std::vector<float>(values.begin(), values.end());
    }
  }
  save_arrays(runtime, path, arrays);
}

Model load_model(const Runtime& runtime, const std::string& path) {
  const ModelReader file(runtime, path);
  if (const double version = file.values("version", {})[0]; version != model_version)
    refuse("{}: is a model of version {}, and this startile-learn reads version {}", path, version, model_version);
  Model model{read_architecture(file), {}, file.open("weight_0").is_single_precision()};
  for (int layer = 0; layer < model.architecture.depth(); ++layer) {
    const Layer& shape = model.architecture.layers[layer];
    std::vector<double> weights;
    for (const LayerPart& part : parts_of(shape, layer)) {
      const std::vector<double> values = file.values(part.name, part.shape);
      weights.resize(weights.size() + values.size());
      for (Index k = 0; k < part.size(); ++k) weights[part.place(k)] = values[k];
    }
    model.weights.push_back(std::move(weights));
  }
  return model;
}

}  // namespace startile::learning
