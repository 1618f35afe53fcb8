#include "learning/data/labels.hpp"

#include <cmath>

#include "learning/data/refuse.hpp"

namespace startile::learning {

Labels::Labels(const Runtime& runtime, std::string name, const Samples& samples, std::optional<int> classes)
    : name_(std::move(name)) {
  const ArrayReader array(runtime, name_);
  check_shape(array.shape(), samples);
  runtime.together([&] { read(array, samples, classes); });
}

void Labels::check_shape(const std::vector<Index>& shape, const Samples& samples) {
  using Shape = std::vector<Index>;
  const Index count = samples.count();
  const Shape per_step{count, samples.steps()};
  if (shape == per_step || shape == Shape{count, samples.steps(), 1}) {
    steps_ = samples.steps();
  } else if (shape != Shape{count} && shape != Shape{count, 1} && shape != Shape{1, count}) {
    refuse("{}: has the shape {}, and {} has {}; the labels must be {} with a class for each sample{}", name_,
           describe(shape), samples.name(), describe(samples.shape()), describe({count}),
           samples.are_sequences() ? fmt::format(", or {} with one for each step", describe(per_step)) : "");
  }
}

void Labels::read(const ArrayReader& array, const Samples& samples, std::optional<int> classes) {
  values_.resize(samples.count() * steps_);
  std::vector<double> stored;
  for (Index k = 0, taken = 0; k < std::ssize(values_); ++k, ++taken) {
    if (taken == std::ssize(stored)) {
      stored.resize(std::min<Index>(1 << 14, std::ssize(values_) - k));
      array.read(k, stored);
      taken = 0;
    }
    if (k % steps_ >= samples.length(k / steps_)) continue;
    const double label = stored[taken];
    if (!(label >= 0 && label < classes.value_or(most_classes) && label == std::floor(label))) {
      refuse("{}: the label at [{}{}] is {}, which is out of range: a class is a whole number from 0 to {}", name_,
             k / steps_, are_per_step() ? fmt::format(", {}", k % steps_) : "", label,
             classes.value_or(most_classes) - 1);
    }
    values_[k] = static_cast<int>(label);
    if (values_[k] >= std::ssize(counts_)) counts_.resize(values_[k] + 1);
    ++counts_[values_[k]];
  }
}

SharedDataset load_dataset(const Runtime& runtime, const std::string& x, const std::optional<std::string>& y,
                           std::optional<int> classes) {
  Dataset data{Samples(runtime, x), {}};
  if (y) data.labels.emplace(runtime, *y, data.samples, classes);
  return std::make_shared<const Dataset>(std::move(data));
}

}  // namespace startile::learning
