#pragma once

#include "learning/training/descent.hpp"

namespace startile::learning {

/// A way to take a step with all replicas. All calls are collective.
template <class T>
class Optimizer {
 public:
  Optimizer(const Runtime& runtime, const Architecture& architecture, const Recipe& recipe, Replicas<T>& replicas) {
    for (int r = 0; r < replicas.count(); ++r) descents_.emplace_back(runtime, architecture, recipe, replicas[r]);
  }
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// Submits the step with that number. Its losses go to the slot, and it returns their count.
  virtual Index step(Index step, std::span<const Index> batch, double rate, int slot) = 0;

  virtual void keep(LoopState<T>& state) {
    for (int r = 0; r < std::ssize(descents_); ++r) descents_[r].keep(state, r);
  }

  /// As it is now, if the method has one.
  [[nodiscard]] virtual std::optional<double> damping() const { return {}; }

 protected:
  Descent<T>& descent(int replica) { return descents_[replica]; }

 private:
  std::vector<Descent<T>> descents_;
};

}  // namespace startile::learning
