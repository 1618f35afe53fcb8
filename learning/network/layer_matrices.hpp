#pragma once

#include "learning/network/model.hpp"
#include "startile/data/matrix.hpp"

namespace startile::learning {

/// A matrix for each layer, shaped like its weights.
template <class T>
using LayerMatrices = std::vector<Matrix<T>>;

/// Collective. Zeros on one rank, each in one tile.
template <class T>
LayerMatrices<T> layer_matrices(const Runtime& runtime, int rank, const Architecture& architecture) {
  LayerMatrices<T> matrices;
  matrices.reserve(architecture.layers.size());
  for (const Layer& layer : architecture.layers)
    matrices.push_back(Matrix<T>::on_rank(runtime, rank, layer.rows(), layer.cols()));
  return matrices;
}

}  // namespace startile::learning
