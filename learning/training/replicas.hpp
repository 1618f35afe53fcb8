#pragma once

#include <fmt/core.h>

#include "learning/network/pass.hpp"
#include "learning/training/chunk_sum.hpp"
#include "learning/training/recipe.hpp"
#include "startile/tasks/checkpoint.hpp"
#include "startile/tasks/vectors.hpp"

namespace startile::learning {

/// The losses of so many steps can wait in tiles, so that the tasks of those steps follow each other without a pause.
inline constexpr int loss_slots = 32;

template <class T>
struct Replica {
  int rank;
  LayerMatrices<T> weights;
  std::vector<ChunkSum<T>> gradient;
  /// For each chunk, a slot for each step.
  std::vector<Matrix<double>> losses;
};

/// Copies of a network, each on one rank and with its own share of a batch. All calls are collective.
template <class T>
class Replicas {
 public:
  using Observer = std::function<void(const ChunkPlace&, const Chunk&, const Pass<T>&)>;

  Replicas(const Runtime& runtime, const Architecture& architecture, const SharedDataset& data, const Recipe& recipe)
      : runtime_(runtime),
        architecture_(architecture),
        samples_(data->samples),
        tile_(recipe.tile),
        passes_(runtime, architecture, data, tile_, true),
        losses_(Matrix<double>::on_rank(runtime, 0, loss_slots, 1)) {
    const Index chunks = parts_needed(parts_needed(recipe.batch, recipe.replicas), tile_);
    for (Index r = 0; r < recipe.replicas; ++r)
      add_replica(static_cast<int>(r * runtime.ranks() / recipe.replicas), chunks);
    for (int l = 0; l < architecture.depth(); ++l) {
      means_.push_back(spread_matrix(architecture.layers[l]));
      means_[l].fill(
          [&](Index i, Index j) { return static_cast<T>(first_weight(architecture, l, i, j, recipe.seed)); });
      allgather(means_[l], weights<Matrix<T>>(l));
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(replicas_.size()); }
  Replica<T>& operator[](int replica) { return replicas_[replica]; }

  /// A layer's matrix in each replica, as the collectives take them. M is Matrix<T>, which may be const.
  template <class M>
  std::vector<M*> weights(int layer) {
    return from_each<M>([layer](Replica<T>& replica) { return &replica.weights[layer]; });
  }
  template <class M>
  std::vector<M*> gradients(int layer) {
    return from_each<M>([layer](Replica<T>& replica) { return &replica.gradient[layer].total(); });
  }

  /// Submits the gradients. Their mean over the replicas is that of the batch's mean loss, whose count it returns.
  Index submit_gradients(std::span<const Index> batch, int slot, const Observer& observe) {
    Index answers = 0;
    for (const Index sample : batch) answers += architecture_.is_per_step ? samples_.length(sample) : 1;
    std::vector<Index> on_rank(runtime_.ranks());
    for (int r = 0; r < count(); ++r) {
      Replica<T>& replica = replicas_[r];
      const std::span<const Index> share = part_of(batch, r, count());
      for (ChunkPlace place{r, 0, parts_needed(std::ssize(share), tile_)}; place.number < place.count; ++place.number) {
        const Chunk chunk(samples_, part_of(share, place.number, place.count), architecture_.is_per_step);
        std::vector<Matrix<T>*> terms;
        for (ChunkSum<T>& layer : replica.gradient) terms.push_back(&layer.term(place));
        Pass<T>& pass = passes_.at(replica.rank, on_rank[replica.rank]++);
        pass.forward(chunk, replica.weights);
        pass.backward(chunk, replica.weights, count() / static_cast<double>(answers), replica.losses[place.number],
                      slot, terms);
        observe(place, chunk, pass);
      }
      for (ChunkSum<T>& layer : replica.gradient) layer.add_up();
    }
    return answers;
  }

  /// Waits for the sum of the losses in each slot, and empties the slots.
  std::vector<double> take_losses() {
    std::vector<const Matrix<double>*> all;
    for (Replica<T>& replica : replicas_) {
      for (const Matrix<double>& chunk : replica.losses) all.push_back(&chunk);
    }
    reduce_scatter(1, all, losses_);
    for (Replica<T>& replica : replicas_) {
      for (Matrix<double>& chunk : replica.losses) scale(0, chunk);
    }
    return losses_.gather();
  }

  /// Submits the mean of the weights, and its way back into every replica.
  void average() {
    for (int l = 0; count() > 1 && l < architecture_.depth(); ++l) allgather(mean(l), weights<Matrix<T>>(l));
  }

  /// Waits for the mean of the weights. The replicas stay as they are.
  Model mean_model() {
    Model model{architecture_, {}, std::is_same_v<T, float>};
    for (int l = 0; l < architecture_.depth(); ++l) {
      const std::vector<T> values = mean(l).gather();
      model.weights.emplace_back(values.begin(), values.end());
    }
    return model;
  }

  void keep(LoopState<T>& state) {
    for (int r = 0; r < count(); ++r) {
      for (int l = 0; l < architecture_.depth(); ++l)
        state.keep(fmt::format("weights_{}_{}", r, l), replicas_[r].weights[l]);
    }
  }

 private:
  void add_replica(int rank, Index chunks) {
    Replica<T> replica{rank, layer_matrices<T>(runtime_, rank, architecture_), {}, {}};
    for (const Layer& layer : architecture_.layers)
      replica.gradient.emplace_back(runtime_, rank, layer.rows(), layer.cols());
    for (Index k = 0; k < chunks; ++k) replica.losses.push_back(Matrix<double>::on_rank(runtime_, rank, loss_slots, 1));
    replicas_.push_back(std::move(replica));
  }

  /// With about four tiles for each rank, so all share in the sum.
  [[nodiscard]] Matrix<T> spread_matrix(const Layer& layer) const {
    if (replicas_.back().rank == 0) return Matrix<T>::on_rank(runtime_, 0, layer.rows(), layer.cols());
    const double edge = std::sqrt(static_cast<double>(layer.rows() * layer.cols()) / 4 / runtime_.ranks());
    return {runtime_, layer.rows(), layer.cols(), {.tile = std::max<Index>(128, static_cast<Index>(edge))}};
  }

  const Matrix<T>& mean(int layer) {
    reduce_scatter(T(1) / static_cast<T>(count()), weights<const Matrix<T>>(layer), means_[layer]);
    return means_[layer];
  }

  template <class M, class Member>
  std::vector<M*> from_each(const Member& member) {
    std::vector<M*> all(replicas_.size());
    std::transform(replicas_.begin(), replicas_.end(), all.begin(), member);
    return all;
  }

  const Runtime& runtime_;
  const Architecture& architecture_;
  const Samples& samples_;
  Index tile_;
  Passes<T> passes_;
  std::vector<Replica<T>> replicas_;
  LayerMatrices<T> means_;
  Matrix<double> losses_;
};

}  // namespace startile::learning
