// Kronecker-factored approximate curvature (Martens and Grosse, 2015), spread as by Osawa and others (2019).
//
// A layer y = W x has the curvature A ⊗ G, with A = mean(x xᵀ) and G = mean(g gᵀ), where g is the derivative of one
// sample's loss by y. Its update is G⁻¹ ∇W A⁻¹.
#pragma once

#include <numeric>

#include "learning/data/refuse.hpp"
#include "learning/training/curvature.hpp"
#include "learning/training/optimizer.hpp"
#include "startile/tasks/cholesky.hpp"
#include "startile/tasks/triangular.hpp"

namespace startile::learning {

/// Each layer in turn, the costliest first, goes to the rank that has least to factor.
inline std::vector<int> layer_owners(const std::vector<Layer>& layers, int ranks) {
  const auto cost = [&](int l) { return std::pow(layers[l].rows(), 3) + std::pow(layers[l].cols(), 3); };
  std::vector<int> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return cost(a) > cost(b); });
  std::vector<double> loads(ranks);
  std::vector<int> owners(layers.size());
  for (const int l : order) {
    owners[l] = static_cast<int>(std::min_element(loads.begin(), loads.end()) - loads.begin());
    loads[owners[l]] += cost(l);
  }
  return owners;
}

template <class T>
class Kfac final : public Optimizer<T> {
 public:
  Kfac(const Runtime& runtime, const Architecture& architecture, const Recipe& recipe, Replicas<T>& replicas)
      : Optimizer<T>(runtime, architecture, recipe, replicas),
        recipe_(recipe),
        replicas_(replicas),
        damping_(recipe.damping),
        factor_(Matrix<double>::on_rank(runtime, 0, 1, 1)) {
    const std::vector<int> owners = layer_owners(architecture.layers, runtime.ranks());
    for (int l = 0; l < architecture.depth(); ++l) add_layer(runtime, architecture.layers[l], owners[l]);
  }

  Index step(Index step, std::span<const Index> batch, double rate, int slot) override {
    constexpr Index first_steps = 8;  // in which the curvature changes fastest
    const bool refreshes = step < first_steps || step % recipe_.refresh_every == 0;
    const Index answers =
        replicas_.submit_gradients(batch, slot, [&](const ChunkPlace& place, const Chunk& chunk, const Pass<T>& pass) {
          for (int l = 0; refreshes && l < depth(); ++l) {
            layers_[l].a.observe(place, chunk.answers(), pass.inputs(l));
            layers_[l].g.observe(place, chunk.answers(), pass.derivatives(l));
          }
        });
    if (refreshes) update_averages(static_cast<double>(answers));
    if (refreshes || !is_factored_) factor(step);  // a checkpoint has the averages alone
    for (int l = 0; l < depth(); ++l) precondition(l);
    limit_step(rate);
    for (int l = 0; l < depth(); ++l) allgather(layers_[l].update, replicas_.template gradients<Matrix<T>>(l));
    for (int r = 0; r < replicas_.count(); ++r) this->descent(r).step(step, rate, factor_);
    return answers;
  }

  void keep(LoopState<T>& state) override {
    Optimizer<T>::keep(state);
    state.keep("damping", damping_);
    state.keep("refreshes", refreshes_);
    for (int l = 0; l < depth(); ++l) {
      state.keep(fmt::format("a_{}", l), layers_[l].a.average());
      state.keep(fmt::format("g_{}", l), layers_[l].g.average());
    }
  }

  [[nodiscard]] std::optional<double> damping() const override { return damping_; }

 private:
  /// What a layer's owner holds.
  struct Owned {
    CurvatureFactor<T> a;
    CurvatureFactor<T> g;
    Matrix<T> gradient;
    Matrix<T> update;
    /// The update's, squared, in the curvature's norm.
    Matrix<double> length;
  };

  [[nodiscard]] int depth() const { return static_cast<int>(layers_.size()); }

  void add_layer(const Runtime& runtime, const Layer& layer, int owner) {
    constexpr Index most_order = 16384;
    const Index order = std::max(layer.rows(), layer.cols());
    if (order > most_order)
      refuse("kfac takes layers with fewer than {} inputs and units; use --optimizer adam", most_order);
    const Index tile = runtime.cuda_workers() > 0 ? 4096 : order > 2048 ? 512 : 256;
    const auto like_weights = [&] { return Matrix<T>::on_rank(runtime, owner, layer.rows(), layer.cols(), tile); };
    layers_.push_back({{runtime, replicas_, owner, layer.cols(), tile},
                       {runtime, replicas_, owner, layer.rows(), tile},
                       like_weights(),
                       like_weights(),
                       Matrix<double>::on_rank(runtime, owner, 1, 1)});
  }

  /// The first refreshes count equally. A chunk's derivatives carry the weight replicas / answers.
  void update_averages(double answers) {
    constexpr double most_kept = 0.9;
    const double kept = std::min(most_kept, 1 - 1 / static_cast<double>(++refreshes_));
    for (Owned& layer : layers_) {
      layer.a.update(kept, 1 / answers);
      layer.g.update(kept, answers / replicas_.count() / replicas_.count());
    }
  }

  /// After a failure the damping is ten times as large, from then on. It is then also large enough for single
  /// precision: a factorisation that only just succeeds gives a wild step.
  void factor(Index step) {
    std::vector<Matrix<T>*> matrices;
    for (Owned& layer : layers_) matrices.insert(matrices.end(), {&layer.a.damped(), &layer.g.damped()});
    for (;; damping_ = std::max(10 * damping_, 1e-4)) {
      for (Owned& layer : layers_) damp(layer.a, layer.g, damping_);
      if (std::ranges::count(cholesky_each(matrices), std::optional<Index>()) == std::ssize(matrices)) break;
      if (damping_ > 1e12) throw Diverged(fmt::format("in step {} the curvature is out of bounds", step + 1));
    }
    is_factored_ = true;
  }

  void precondition(int l) {
    auto& [a, g, gradient, update, length] = layers_[l];
    reduce_scatter(T(1) / static_cast<T>(replicas_.count()), replicas_.template gradients<const Matrix<T>>(l),
                   gradient);
    copy(gradient, update);
    cholesky_solve(g.damped(), update);
    triangular_solve(transpose(a.damped()), Triangle::lower, update, Side::right);
    triangular_solve(a.damped(), Triangle::lower, update, Side::right);
    scale(0, length);
    for (Index j = 0; j < update.tile_cols(); ++j) {
      for (Index i = 0; i < update.tile_rows(); ++i)
        codelet<InnerProduct, T>().submit({}, gradient.tile(i, j), update.tile(i, j), length.tile(0));
    }
  }

  /// The approximation holds only nearby, so rate · update may be no longer than the recipe's clip.
  void limit_step(double rate) {
    std::vector<const Matrix<double>*> lengths;
    for (const Owned& layer : layers_) lengths.push_back(&layer.length);
    reduce_scatter(1, lengths, factor_);
    submit<Clip, T>(recipe_.clip / rate, factor_);
  }

  Recipe recipe_;
  Replicas<T>& replicas_;
  std::vector<Owned> layers_;
  double damping_;
  Index refreshes_ = 0;
  Matrix<double> factor_;
  bool is_factored_ = false;
};

}  // namespace startile::learning
