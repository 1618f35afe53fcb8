#pragma once

#include <cmath>

#include "startile/tasks/arrays.hpp"
#include "startile/tasks/checkpoint.hpp"

namespace startile::learning {

/// The mean loss of some steps.
struct MeanLoss {
  double sum = 0;
  double count = 0;

  [[nodiscard]] double value() const { return sum / count; }
  void operator+=(const MeanLoss& other) { sum += other.sum, count += other.count; }

  template <class T>
  void keep(LoopState<T>& state, const std::string& name) {
    state.keep(name + "_sum", sum);
    state.keep(name + "_count", count);
  }
};

/// The loss curve. It has no timings, so that it is reproducible too.
class History {
 public:
  /// The accuracy is NaN if there was no test.
  void add(Index step, double loss, double accuracy) {
    steps_.push_back(static_cast<double>(step));
    losses_.push_back(loss);
    accuracies_.push_back(accuracy);
  }

  [[nodiscard]] double last_accuracy() const { return accuracies_.empty() ? NAN : accuracies_.back(); }

  template <class T>
  void keep(LoopState<T>& state) {
    state.keep("history_steps", steps_);
    state.keep("history_losses", losses_);
    state.keep("history_accuracies", accuracies_);
  }

  /// Collective.
  void save(const Runtime& runtime, const std::string& path, Index steps_per_epoch, bool with_accuracy) const {
    const std::vector<Index> shape{std::ssize(steps_)};
    std::vector<double> epochs = steps_;
    for (double& epoch : epochs) epoch /= static_cast<double>(steps_per_epoch);
    std::vector<NamedValues> columns{{"epoch", shape, epochs},
                                     {"step", shape, std::vector<Index>(steps_.begin(), steps_.end())},
                                     {"loss", shape, losses_}};
    if (with_accuracy) columns.push_back({"test_accuracy", shape, accuracies_});
    save_arrays(runtime, path, columns);
  }

 private:
  std::vector<double> steps_;
  std::vector<double> losses_;
  std::vector<double> accuracies_;
};

}  // namespace startile::learning
