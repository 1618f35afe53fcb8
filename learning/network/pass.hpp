#pragma once

#include <deque>

#include "learning/codelets/codelets.hpp"
#include "learning/network/layer_matrices.hpp"
#include "learning/network/load.hpp"

namespace startile::learning {

/// Room on one rank for a chunk's way through a network and back. All calls are collective, and only submit tasks.
template <class T>
class Pass {
 public:
  /// For chunks of up to `tile` samples. Only a pass that `learns` can go backward.
  Pass(const Runtime& runtime, int rank, const Architecture& architecture, SharedDataset data, Index tile, bool learns)
      : architecture_(architecture),
        data_(std::move(data)),
        scaling_(std::make_shared<const Scaling>(architecture.scaling)),
        labels_(Matrix<T>::on_rank(runtime, rank, tile * (architecture.is_per_step ? data_->samples.longest() : 1), 1)),
        logits_(Matrix<T>::on_rank(runtime, rank, architecture.classes(), labels_.rows())) {
    const Index columns = tile * data_->samples.longest();
    const auto zeros = [&](Index rows, Index cols) { return Matrix<T>::on_rank(runtime, rank, rows, cols); };
    for (const Layer& layer : architecture.layers) {
      inputs_.push_back(zeros(layer.inputs + 1, columns));
      if (layer.is_lstm) states_.push_back(zeros(Index{lstm_state_parts} * layer.outputs, columns));
      if (learns && &layer != &architecture.layers.back()) derivatives_.push_back(zeros(layer.outputs, columns));
    }
    if (!architecture.is_lstm() || architecture.is_per_step) return;
    const int units = architecture.layers.back().inputs;
    ends_.emplace(Ends{zeros(units + 1, tile), zeros(units, tile)});
  }

  void forward(const Chunk& chunk, const LayerMatrices<T>& weights) {
    load_codelet<T>().submit({data_, scaling_, chunk}, inputs_[0].tile(0), labels_.tile(0));
    for (int l = 0; l < last(); ++l) {
      if (architecture_.is_lstm()) {
        submit<LstmForward, T>(chunk.steps, weights[l], inputs_[l], states_[l], inputs_[l + 1]);
      } else {
        submit<DenseForward, T>({chunk.answers(), true}, weights[l], inputs_[l], inputs_[l + 1]);
      }
    }
    if (ends_) submit<GatherEnds, T>(chunk.steps, inputs_.back(), ends_->values);
    submit<DenseForward, T>({chunk.answers(), false}, weights.back(), inputs(last()), logits_);
  }

  /// After forward: a column for each of the chunk's answers.
  const Matrix<T>& probabilities(const Chunk& chunk) {
    submit<Softmax, T>(chunk.answers(), logits_);
    return logits_;
  }

  /// After forward: adds the chunk's losses to losses[slot], and writes their gradient, times `weight`, to each layer's
  /// `gradients`.
  void backward(const Chunk& chunk, const LayerMatrices<T>& weights, double weight, Matrix<double>& losses, int slot,
                const std::vector<Matrix<T>*>& gradients) {
    const bool is_lstm = architecture_.is_lstm();
    submit<CrossEntropy, T>({chunk.answers(), weight, slot}, labels_, logits_, losses);
    submit<DenseBackward, T>({chunk.answers(), !is_lstm}, weights.back(), logits_, inputs(last()),
                             ends_ ? ends_->derivatives : derivatives_.back());
    submit<DenseGradient, T>(chunk.answers(), logits_, inputs(last()), *gradients.back());
    if (ends_) submit<ScatterEnds, T>(chunk.steps, ends_->derivatives, derivatives_.back());
    for (int l = last() - 1; l >= 0; --l) {
      if (is_lstm) submit<LstmBackward, T>(chunk.steps, weights[l], inputs_[l + 1], derivatives_[l], states_[l]);
      if (l > 0)
        submit<DenseBackward, T>({chunk.steps.columns(), !is_lstm}, weights[l], derivatives(l), inputs_[l],
                                 derivatives_[l - 1]);
      if (is_lstm) {
        submit<LstmGradient, T>(chunk.steps, states_[l], inputs_[l], *gradients[l]);
      } else {
        submit<DenseGradient, T>(chunk.answers(), derivatives_[l], inputs_[l], *gradients[l]);
      }
    }
  }

  /// What a layer's weights multiply, and after backward the loss's derivatives by that product.
  [[nodiscard]] const Matrix<T>& inputs(int layer) const {
    return layer == last() && ends_ ? ends_->values : inputs_[layer];
  }
  [[nodiscard]] const Matrix<T>& derivatives(int layer) const {
    return layer == last() ? logits_ : architecture_.is_lstm() ? states_[layer] : derivatives_[layer];
  }

 private:
  /// The last step of each sequence, where only that is classified.
  struct Ends {
    Matrix<T> values;
    Matrix<T> derivatives;
  };

  [[nodiscard]] int last() const { return architecture_.depth() - 1; }

  const Architecture& architecture_;
  SharedDataset data_;
  std::shared_ptr<const Scaling> scaling_;
  Matrix<T> labels_;
  Matrix<T> logits_;
  std::vector<Matrix<T>> inputs_;
  std::vector<Matrix<T>> states_;
  std::vector<Matrix<T>> derivatives_;  // by each hidden layer's outputs
  std::optional<Ends> ends_;
};

/// Each rank's passes, which its chunks use in turn. Their number bounds the memory, and changes no result.
template <class T>
class Passes {
 public:
  Passes(const Runtime& runtime, const Architecture& architecture, SharedDataset data, Index tile, bool learns)
      : make_([=, &runtime, &architecture](int rank) {
          return Pass<T>(runtime, rank, architecture, data, tile, learns);
        }),
        per_rank_(2 * parts_needed(runtime.cpu_workers() + runtime.cuda_workers(), runtime.ranks())),
        passes_(runtime.ranks()) {
    check_tile(architecture, data->samples, tile);
  }

  [[nodiscard]] Index per_rank() const { return per_rank_; }

  /// Collective. The pass for that rank's chunk with this number; the numbers must begin at 0.
  Pass<T>& at(int rank, Index number) {
    std::deque<Pass<T>>& own = passes_[rank];
    if (number % per_rank_ == std::ssize(own)) own.push_back(make_(rank));
    return own[number % per_rank_];
  }

 private:
  std::function<Pass<T>(int)> make_;
  Index per_rank_;
  std::vector<std::deque<Pass<T>>> passes_;
};

}  // namespace startile::learning
