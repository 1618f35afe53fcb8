#pragma once

#include <memory>
#include <optional>

#include "learning/data/fingerprint.hpp"
#include "learning/data/samples.hpp"

namespace startile::learning {

/// Labels are kept in single precision on their way to a kernel.
inline constexpr int most_classes = 1 << 20;

/// A class from 0 for each sample, or for each step of each sequence. What follows a sequence's end is ignored.
class Labels {
 public:
  /// Collective. Throws InputError unless they fit the samples, and are whole numbers below `classes`.
  Labels(const Runtime& runtime, std::string name, const Samples& samples, std::optional<int> classes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool are_per_step() const { return steps_ > 1; }
  [[nodiscard]] int at(Index sample, int step) const { return values_[sample * steps_ + (are_per_step() ? step : 0)]; }
  /// How often each class occurs, up to the last that does.
  [[nodiscard]] const std::vector<Index>& counts() const { return counts_; }
  [[nodiscard]] std::string fingerprint() const { return fingerprint_of(values_); }

 private:
  void check_shape(const std::vector<Index>& shape, const Samples& samples);
  void read(const ArrayReader& array, const Samples& samples, std::optional<int> classes);

  std::string name_;
  int steps_ = 1;
  std::vector<int> values_;
  std::vector<Index> counts_;
};

/// Samples, and their labels if those are known. Tasks share in it, since they may outlast the call that made them.
struct Dataset {
  Samples samples;
  std::optional<Labels> labels;
};
using SharedDataset = std::shared_ptr<const Dataset>;

/// Collective.
SharedDataset load_dataset(const Runtime& runtime, const std::string& x, const std::optional<std::string>& y,
                           std::optional<int> classes);

}  // namespace startile::learning
