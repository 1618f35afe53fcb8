#include "learning/network/predict.hpp"

#include <numeric>

#include "learning/data/refuse.hpp"
#include "learning/network/pass.hpp"
#include "startile/tasks/files.hpp"

namespace startile::learning {
namespace {

template <class T>
std::vector<LayerMatrices<T>> weights_on_ranks(const Runtime& runtime, const Model& model, Index ranks) {
  std::vector<LayerMatrices<T>> copies;
  for (int rank = 0; rank < ranks; ++rank) {
    copies.push_back(layer_matrices<T>(runtime, rank, model.architecture));
    for (int l = 0; l < model.architecture.depth(); ++l) {
      const Index rows = copies.back()[l].rows();
      copies.back()[l].fill([&](Index i, Index j) { return static_cast<T>(model.weights[l][i + j * rows]); });
    }
  }
  return copies;
}

template <class T>
void take_scores(const Samples& samples, const Chunk& chunk, const std::vector<T>& probabilities, Scores<T>& scores) {
  chunk.for_each_answer([&](int column, Index sample, int step) {
    const T* own = &probabilities[column * scores.classes()];
    if (std::isnan(own[0]))
      refuse("{}: sample {} makes the model overflow; its values are far too large", samples.name(), sample);
    std::copy_n(own, scores.classes(), &scores.values[(sample * scores.steps() + step) * scores.classes()]);
  });
}

}  // namespace

template <class T>
Scores<T> predict(const Runtime& runtime, const Model& model, const SharedDataset& data, std::optional<Index> tile) {
  const Architecture& architecture = model.architecture;
  const Samples& samples = data->samples;
  architecture.check(*data);
  constexpr Index usual_batch = 1024;
  const Index size =
      std::min(samples.count(), tile.value_or(default_tile(runtime, architecture, samples, usual_batch)));
  const Index chunks = parts_needed(samples.count(), size);
  const auto weights = weights_on_ranks<T>(runtime, model, std::min<Index>(chunks, runtime.ranks()));
  Passes<T> passes(runtime, architecture, data, size, false);

  Scores<T> scores{{samples.count(), architecture.classes()}, {}};
  if (architecture.is_per_step) scores.shape.insert(scores.shape.begin() + 1, samples.steps());
  runtime.together([&] { scores.values.assign(samples.count() * scores.steps() * scores.classes(), NAN); });
  std::vector<Index> numbers(samples.count());
  std::iota(numbers.begin(), numbers.end(), 0);

  const Index at_once = passes.per_rank() * runtime.ranks();
  for (Index first = 0; first < chunks; first += at_once) {
    std::vector<std::pair<Chunk, const Matrix<T>*>> submitted;
    for (Index k = first; k < std::min(chunks, first + at_once); ++k) {
      const Chunk chunk(samples, part_of(numbers, k, chunks), architecture.is_per_step);
      const auto rank = static_cast<int>(k % runtime.ranks());
      Pass<T>& pass = passes.at(rank, k / runtime.ranks());
      pass.forward(chunk, weights[rank]);
      submitted.emplace_back(chunk, &pass.probabilities(chunk));
    }
    for (const auto& [chunk, probabilities] : submitted) take_scores(samples, chunk, probabilities->gather(), scores);
  }
  return scores;
}

template <class T>
void save_scores(const Runtime& runtime, const Scores<T>& scores, const std::string& path) {
  if (scores.shape.size() == 3) return save_arrays(runtime, path, {{"scores", scores.shape, scores.values}});
  Matrix<T> table(runtime, scores.shape[0], scores.classes());
  table.fill([&](Index i, Index j) { return scores.values[i * scores.classes() + j]; });
  save(table, path);
}

template Scores<float> predict(const Runtime&, const Model&, const SharedDataset&, std::optional<Index>);
template Scores<double> predict(const Runtime&, const Model&, const SharedDataset&, std::optional<Index>);
template void save_scores(const Runtime&, const Scores<float>&, const std::string&);
template void save_scores(const Runtime&, const Scores<double>&, const std::string&);

}  // namespace startile::learning
