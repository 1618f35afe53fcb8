#pragma once

#include "learning/training/optimizer.hpp"

namespace startile::learning {

/// Parameter averaging: each replica descends on its own, and every few steps all take the mean of their weights.
template <class T>
class Averaging final : public Optimizer<T> {
 public:
  Averaging(const Runtime& runtime, const Architecture& architecture, const Recipe& recipe, Replicas<T>& replicas)
      : Optimizer<T>(runtime, architecture, recipe, replicas), recipe_(recipe), replicas_(replicas) {
    for (int r = 0; r < replicas.count(); ++r)
      factors_.push_back(Matrix<double>::on_rank(runtime, replicas[r].rank, 1, 1));
  }

  Index step(Index step, std::span<const Index> batch, double rate, int slot) override {
    const Index answers = replicas_.submit_gradients(batch, slot, [](const auto&... /*chunk*/) {});
    for (int r = 0; r < replicas_.count(); ++r) this->descent(r).step(step, rate, clipping(r));
    if ((step + 1) % recipe_.average_every == 0) replicas_.average();
    return answers;
  }

 private:
  const Matrix<double>& clipping(int replica) {
    Matrix<double>& factor = factors_[replica];
    scale(0, factor);
    for (ChunkSum<T>& layer : replicas_[replica].gradient) {
      if (recipe_.clip > 0) submit<InnerProduct, T>({}, layer.total(), layer.total(), factor);
    }
    submit<Clip, T>(recipe_.clip, factor);
    return factor;
  }

  Recipe recipe_;
  Replicas<T>& replicas_;
  std::vector<Matrix<double>> factors_;
};

}  // namespace startile::learning
