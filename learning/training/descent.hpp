#pragma once

#include "learning/training/replicas.hpp"

namespace startile::learning {

/// Moves one replica's weights against its gradient, by Adam or else with momentum. All calls are collective.
template <class T>
class Descent {
 public:
  Descent(const Runtime& runtime, const Architecture& architecture, const Recipe& recipe, Replica<T>& replica)
      : replica_(&replica), momentum_(recipe.momentum), means_(layer_matrices<T>(runtime, replica.rank, architecture)) {
    if (recipe.method == Method::adam) squares_ = layer_matrices<T>(runtime, replica.rank, architecture);
  }

  /// The gradient counts `factor` times. `step` is how many came before.
  void step(Index step, double rate, const Matrix<double>& factor) {
    for (std::size_t l = 0; l < means_.size(); ++l) {
      const Matrix<T>& gradient = replica_->gradient[l].total();
      if (squares_.empty()) {
        submit<MomentumStep, T>({rate, momentum_}, factor, gradient, means_[l], replica_->weights[l]);
      } else {
        submit<AdamStep, T>(for_adam(step, rate), factor, gradient, means_[l], squares_[l], replica_->weights[l]);
      }
    }
  }

  void keep(LoopState<T>& state, int replica) {
    for (std::size_t l = 0; l < means_.size(); ++l) state.keep(fmt::format("means_{}_{}", replica, l), means_[l]);
    for (std::size_t l = 0; l < squares_.size(); ++l) state.keep(fmt::format("squares_{}_{}", replica, l), squares_[l]);
  }

 private:
  [[nodiscard]] DescentArguments for_adam(Index step, double rate) const {
    constexpr double square_momentum = 0.999;
    constexpr double epsilon = 1e-8;
    const auto filled = [step](double momentum) { return 1 - std::pow(momentum, step + 1); };
    const double root = std::sqrt(filled(square_momentum));
    return {rate * root / filled(momentum_), momentum_, square_momentum, epsilon * root};
  }

  Replica<T>* replica_;
  double momentum_;
  LayerMatrices<T> means_;
  LayerMatrices<T> squares_;
};

}  // namespace startile::learning
