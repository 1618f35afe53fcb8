#pragma once

#include <optional>

#include "learning/network/model.hpp"
#include "startile/tasks/arrays.hpp"

namespace startile::learning {

/// The probability of each class, for each sample or each step. It is NaN after a sequence's end.
template <class T>
struct Scores {
  std::vector<Index> shape;
  std::vector<T> values;

  [[nodiscard]] Index classes() const { return shape.back(); }
  /// How many sets of probabilities a sample has room for.
  [[nodiscard]] Index steps() const { return shape.size() == 3 ? shape[1] : 1; }
};

/// Collective. Every rank gets all scores. Throws InputError if the data do not fit the model, or make it overflow.
template <class T>
Scores<T> predict(const Runtime& runtime, const Model& model, const SharedDataset& data, std::optional<Index> tile);

/// Collective. With three dimensions they need one of NumPy's formats.
template <class T>
void save_scores(const Runtime& runtime, const Scores<T>& scores, const std::string& path);

}  // namespace startile::learning
