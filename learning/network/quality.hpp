#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "learning/network/predict.hpp"

namespace startile::learning {

/// How well scores agree with labels, over all samples or all steps.
struct Quality {
  double accuracy;
  /// The area under the ROC curve, for two classes. It is NaN if the labels have only one of them.
  std::optional<double> auc;
};

/// Calls visit(sample, step, probabilities) for all scores that are not padding.
template <class T, class Visit>
void for_each_score(const Scores<T>& scores, const Visit& visit) {
  for (Index k = 0; k < scores.shape[0] * scores.steps(); ++k) {
    const std::span probabilities(&scores.values[k * scores.classes()], scores.classes());
    if (!std::isnan(probabilities[0])) visit(k / scores.steps(), static_cast<int>(k % scores.steps()), probabilities);
  }
}

template <class T>
Index likeliest(std::span<const T> probabilities) {
  return std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin();
}

/// The share of pairs in which the positive scores above the negative. A tie counts half.
inline double area_under_roc(std::vector<double> negatives, const std::vector<double>& positives) {
  std::sort(negatives.begin(), negatives.end());
  double wins = 0;
  for (const double score : positives) {
    const auto [low, high] = std::equal_range(negatives.begin(), negatives.end(), score);
    wins += static_cast<double>(low - negatives.begin()) + static_cast<double>(high - low) / 2;
  }
  return wins / static_cast<double>(negatives.size()) / static_cast<double>(positives.size());
}

template <class T>
Quality quality_of(const Scores<T>& scores, const Labels& labels) {
  double right = 0;
  double all = 0;
  std::array<std::vector<double>, 2> by_label;
  for_each_score(scores, [&](Index sample, int step, std::span<const T> probabilities) {
    const int label = labels.at(sample, step);
    right += likeliest(probabilities) == label ? 1 : 0;
    ++all;
    if (scores.classes() == 2) by_label[label].push_back(probabilities[1]);
  });
  if (scores.classes() != 2) return {right / all, {}};
  return {right / all, area_under_roc(std::move(by_label[0]), by_label[1])};
}

}  // namespace startile::learning
