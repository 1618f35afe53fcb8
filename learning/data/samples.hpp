#pragma once

#include <string>
#include <vector>

#include "startile/tasks/arrays.hpp"

namespace startile::learning {

/// A network sees (x - mean) · scale for each feature.
struct Scaling {
  std::vector<double> mean;
  std::vector<double> scale;
};

enum class ScalingKind { deviation, range, none };

/// The inputs: samples × features, or sequences as samples × steps × features with NaN after each one's end.
/// A plain sample counts as a sequence of one step.
class Samples {
 public:
  /// Collective. Reads all values once. Throws InputError for any other shape, an infinity, or a NaN elsewhere.
  Samples(const Runtime& runtime, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Index>& shape() const { return array_.shape(); }
  [[nodiscard]] bool are_sequences() const { return shape().size() == 3; }
  [[nodiscard]] Index count() const { return shape()[0]; }
  /// With the padding.
  [[nodiscard]] int steps() const { return are_sequences() ? static_cast<int>(shape()[1]) : 1; }
  [[nodiscard]] int features() const { return static_cast<int>(shape().back()); }
  [[nodiscard]] int length(Index sample) const { return lengths_[sample]; }
  [[nodiscard]] int longest() const { return longest_; }
  /// Tells these samples from others.
  [[nodiscard]] std::string fingerprint() const;

  /// A feature that never varies gets the scale 0, since nothing can be learnt about it.
  [[nodiscard]] Scaling scaling(ScalingKind kind) const;
  /// A sample's steps, one after another. Any thread may call it.
  [[nodiscard]] std::vector<double> read(Index sample) const;

 private:
  void scan();
  [[nodiscard]] int checked_length(Index sample, std::span<const double> values) const;
  void note_step(const double* values);

  std::string name_;
  ArrayReader array_;
  std::vector<int> lengths_;
  int longest_ = 0;
  unsigned long checksum_ = 0;
  // For each feature, over all steps so far.
  Index steps_seen_ = 0;
  std::vector<double> mean_, squared_deviations_, least_, most_;
};

}  // namespace startile::learning
