// The task that brings a chunk from the files into tiles.
#pragma once

#include "learning/network/chunk.hpp"
#include "startile/tasks/codelet.hpp"

namespace startile::learning {

struct LoadArguments {
  SharedDataset data;
  std::shared_ptr<const Scaling> scaling;
  Chunk chunk;
};

template <class T>
void load_chunk(const LoadArguments& arguments, Out<T> x, Out<T> labels) {
  const Dataset& data = *arguments.data;
  const Chunk& chunk = arguments.chunk;
  const double* mean = arguments.scaling->mean.data();
  const double* scale = arguments.scaling->scale.data();
  const int features = data.samples.features();
  for (int k = 0; k < std::ssize(chunk.samples); ++k) {
    const std::vector<double> values = data.samples.read(chunk.samples[k]);
    for (int t = 0; t < data.samples.length(chunk.samples[k]); ++t) {
      const double* from = &values[Index{t} * features];
      T* column = &x(0, chunk.steps.start(t) + k);
#pragma omp simd
      for (int i = 0; i < features; ++i) column[i] = static_cast<T>((from[i] - mean[i]) * scale[i]);
      column[features] = 1;
    }
  }
  if (!data.labels) return;
  chunk.for_each_answer(
      [&](int column, Index sample, int step) { labels[column] = static_cast<T>(data.labels->at(sample, step)); });
}

template <class T>
const auto& load_codelet() {
  static const Codelet made("load_chunk", &load_chunk<T>);
  return made;
}

}  // namespace startile::learning
