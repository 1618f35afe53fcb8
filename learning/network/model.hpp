#pragma once

#include "learning/codelets/lstm.hpp"
#include "learning/data/labels.hpp"

namespace startile::learning {

/// Its weights are one matrix: a column for each input, one for the biases, and in an LSTM one for each output.
struct Layer {
  int inputs;
  int outputs;
  bool is_lstm;

  [[nodiscard]] Index rows() const { return Index{outputs} * (is_lstm ? lstm_gates : 1); }
  [[nodiscard]] Index cols() const { return Index{inputs} + 1 + (is_lstm ? outputs : 0); }
};

/// Hidden layers, which are all LSTMs or all rectified, and then a plain one with an output for each class.
struct Architecture {
  std::vector<Layer> layers;
  /// Whether it classifies each step of a sequence, or only the last.
  bool is_per_step = false;
  Scaling scaling;

  [[nodiscard]] int depth() const { return static_cast<int>(layers.size()); }
  [[nodiscard]] bool is_lstm() const { return layers.front().is_lstm; }
  [[nodiscard]] int classes() const { return layers.back().outputs; }
  [[nodiscard]] std::vector<int> hidden() const;
  [[nodiscard]] Index parameters() const;
  /// Throws InputError unless it can take them.
  void check(const Dataset& data) const;
};

/// A network in main memory, on every rank.
struct Model {
  Architecture architecture;
  /// Each layer's, by columns.
  std::vector<std::vector<double>> weights;
  bool is_single_precision = true;
};

/// Throws InputError for a layer that is too large for one tile.
std::vector<Layer> stack_layers(int features, const std::vector<int>& hidden, int classes, bool is_lstm);

/// The weight that training starts from, at that place in a layer's matrix.
double first_weight(const Architecture& architecture, int layer, Index row, Index col, std::uint64_t seed);

}  // namespace startile::learning
