// From logits, with a row for each class, to probabilities and to the cross-entropy loss.
#pragma once

#include "learning/codelets/blocks.hpp"

namespace startile::learning {

/// Makes column j probabilities, and returns the logarithm of the sum of its logits' exponentials.
template <class T>
STARTILE_HOST_DEVICE double normalise(Block<T> z, int j) {
  T top = z(0, j);
  for (int i = 1; i < z.rows; ++i) top = z(i, j) > top ? z(i, j) : top;
  T sum = 0;
  for (int i = 0; i < z.rows; ++i) sum += z(i, j) = std::exp(z(i, j) - top);
  for (int i = 0; i < z.rows; ++i) z(i, j) /= sum;
  return top + std::log(static_cast<double>(sum));
}

template <class T>
struct SoftmaxColumn {
  Block<T> z;

  STARTILE_HOST_DEVICE void operator()(int /*row*/, int j) const { normalise(z, j); }
};

template <class T>
struct CrossEntropyColumn {
  Block<T> z;
  Block<const T> labels;
  T weight;

  STARTILE_HOST_DEVICE double operator()(int /*row*/, int j) const {
    const int label = static_cast<int>(labels[j]);
    const double logit = z(label, j);
    const double loss = normalise(z, j) - logit;
    for (int i = 0; i < z.rows; ++i) z(i, j) = flushed(weight * (z(i, j) - (i == label ? 1 : 0)));
    return loss;
  }
};

struct Softmax {
  static constexpr const char* name = "softmax";

  template <class Backend, class T>
  static void run(const int& count, InOut<T> z) {
    Backend::each(1, count, SoftmaxColumn<T>{z});
  }
};

struct LossArguments {
  int count;
  /// Of each column's derivatives.
  double weight;
  int slot;
};

/// Adds the columns' losses to losses[slot], and replaces the logits by the derivatives.
struct CrossEntropy {
  static constexpr const char* name = "cross_entropy";

  template <class Backend, class T>
  static void run(const LossArguments& arguments, In<T> labels, InOut<T> z, InOut<double> losses) {
    Backend::add_up(1, arguments.count, CrossEntropyColumn<T>{z, labels, static_cast<T>(arguments.weight)},
                    &losses[arguments.slot]);
  }
};

}  // namespace startile::learning
