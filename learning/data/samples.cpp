#include "learning/data/samples.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "learning/data/refuse.hpp"

namespace startile::learning {
namespace {

constexpr Index most_values_in_a_sample = Index{1} << 27U;

}  // namespace

Samples::Samples(const Runtime& runtime, std::string name) : name_(std::move(name)), array_(runtime, name_) {
  if (shape().size() != 2 && shape().size() != 3) {
    refuse("{}: has the shape {}; it must be samples x features, or for sequences samples x steps x features", name_,
           describe(shape()));
  }
  if (std::ranges::count(shape(), 0) > 0) refuse("{}: has the shape {}, and so no values", name_, describe(shape()));
  if (const Index size = shape().back() * (are_sequences() ? shape()[1] : 1); size > most_values_in_a_sample)
    refuse("{}: a sample has {} values, and the limit is {}", name_, size, most_values_in_a_sample);
  runtime.together([&] { scan(); });
}

void Samples::scan() {
  mean_.resize(features());
  squared_deviations_.resize(features());
  least_.resize(features(), HUGE_VAL);
  most_.resize(features(), -HUGE_VAL);
  const Index size = Index{steps()} * features();
  const Index at_once = std::max<Index>(1, (1 << 14) / size);
  std::vector<double> values;
  for (Index first = 0; first < count(); first += at_once) {
    values.resize(std::min(at_once, count() - first) * size);
    array_.read(first * size, values);
    for (Index start = 0; start < std::ssize(values); start += size) {
      const int length = checked_length(std::ssize(lengths_), std::span(values).subspan(start, size));
      lengths_.push_back(length);
      for (Index step = 0; step < length; ++step) note_step(&values[start + step * features()]);
      checksum_ = crc32_z(checksum_ + length, reinterpret_cast<const Bytef*>(&values[start]),
                          sizeof(double) * length * features());
    }
  }
  longest_ = std::ranges::max(lengths_);
}

int Samples::checked_length(Index sample, std::span<const double> values) const {
  const auto is_nan = [](double value) { return std::isnan(value); };
  const Index end =
      std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); }) - values.begin();
  if (end == std::ssize(values)) return steps();
  const std::string place = are_sequences() ? fmt::format("[{}, {}, {}]", sample, end / features(), end % features())
                                            : fmt::format("[{}, {}]", sample, end);
  if (!is_nan(values[end]) || !are_sequences())
    refuse("{}: the value at {} is {}, and every value must be finite", name_, place,
           is_nan(values[end]) ? "NaN" : "infinite");
  if (end % features() != 0 || !std::all_of(values.begin() + end, values.end(), is_nan)) {
    refuse("{}: the value at {} is a NaN inside sequence {}; NaN may only fill the steps after a sequence's end", name_,
           place, sample);
  }
  if (end == 0) refuse("{}: sequence {} is all NaN; each needs at least one step", name_, sample);
  return static_cast<int>(end / features());
}

// Welford's update, which loses nothing to a large mean.
void Samples::note_step(const double* values) {
  const double share = 1 / static_cast<double>(++steps_seen_);
  for (std::size_t k = 0; k < mean_.size(); ++k) {
    const double deviation = values[k] - mean_[k];
    mean_[k] += share * deviation;
    squared_deviations_[k] += deviation * (values[k] - mean_[k]);
    least_[k] = std::min(least_[k], values[k]);
    most_[k] = std::max(most_[k], values[k]);
  }
}

std::string Samples::fingerprint() const { return fmt::format("{}:{:08x}", fmt::join(shape(), "x"), checksum_); }

Scaling Samples::scaling(ScalingKind kind) const {
  if (kind == ScalingKind::none) return {std::vector<double>(features()), std::vector<double>(features(), 1)};
  std::vector<double> scale(features());
  for (int k = 0; k < features(); ++k) {
    if (least_[k] == most_[k]) continue;
    scale[k] = kind == ScalingKind::range ? 4 / (most_[k] - least_[k])
                                          : std::sqrt(static_cast<double>(steps_seen_) / squared_deviations_[k]);
    if (!std::isnormal(scale[k]))
      refuse("{}: feature {} goes from {} to {}, which is too extreme to be scaled", name_, k, least_[k], most_[k]);
  }
  return {mean_, scale};
}

std::vector<double> Samples::read(Index sample) const {
  std::vector<double> values(Index{length(sample)} * features());
  array_.read(sample * steps() * features(), values);
  return values;
}

}  // namespace startile::learning
