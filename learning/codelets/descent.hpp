// Steps of gradient descent. Clipping is a factor in a tile, so the host never waits for a norm.
#pragma once

#include "learning/codelets/blocks.hpp"

namespace startile::learning {

template <class T>
struct ProductEntry {
  Block<const T> x;
  Block<const T> y;

  STARTILE_HOST_DEVICE double operator()(int i, int j) const { return static_cast<double>(x(i, j)) * y(i, j); }
};

/// Adds the sum of x y over all entries to the total.
struct InnerProduct {
  static constexpr const char* name = "inner_product";

  template <class Backend, class T>
  static void run(const NoArguments& /*none*/, In<T> x, In<T> y, InOut<double> total) {
    Backend::add_up(x.rows, x.cols, ProductEntry<T>{x, y}, total.data);
  }
};

struct ClipEntry {
  double limit;
  Block<double> value;

  STARTILE_HOST_DEVICE void operator()(int /*row*/, int /*col*/) const {
    *value = limit > 0 && *value > limit * limit ? limit / std::sqrt(*value) : 1;
  }
};

/// Turns a squared norm into the factor that brings the norm down to the limit. A limit of 0 is none.
struct Clip {
  static constexpr const char* name = "clip";

  template <class Backend, class /*T*/>
  static void run(const double& limit, InOut<double> value) {
    Backend::each(1, 1, ClipEntry{limit, value});
  }
};

struct DescentArguments {
  double rate;
  /// What a running average of the gradient keeps of itself in each step, and one of its square.
  double momentum;
  double square_momentum = 0;
  /// What Adam adds to the root of that square.
  double epsilon = 0;
};

template <class T>
struct MomentumEntry {
  T rate, momentum;
  Block<const double> factor;
  Block<const T> gradient;
  Block<T> velocity, weights;

  STARTILE_HOST_DEVICE void operator()(int i, int j) const {
    velocity(i, j) = flushed(momentum * velocity(i, j) + static_cast<T>(*factor) * gradient(i, j));
    weights(i, j) -= rate * velocity(i, j);
  }
};

struct MomentumStep {
  static constexpr const char* name = "momentum_step";

  template <class Backend, class T>
  static void run(const DescentArguments& how, In<double> factor, In<T> gradient, InOut<T> velocity, InOut<T> weights) {
    Backend::each(weights.rows, weights.cols,
                  MomentumEntry<T>{T(how.rate), T(how.momentum), factor, gradient, velocity, weights});
  }
};

template <class T>
struct AdamEntry {
  T rate, momentum, square_momentum, epsilon;
  Block<const double> factor;
  Block<const T> gradient;
  Block<T> mean, square, weights;

  STARTILE_HOST_DEVICE void operator()(int i, int j) const {
    const T g = static_cast<T>(*factor) * gradient(i, j);
    const T m = mean(i, j) = flushed(momentum * mean(i, j) + (1 - momentum) * g);
    const T v = square(i, j) = flushed(square_momentum * square(i, j) + (1 - square_momentum) * g * g);
    weights(i, j) -= rate * m / (std::sqrt(v) + epsilon);
  }
};

/// The rate and epsilon come with the corrections for the averages' start at zero.
struct AdamStep {
  static constexpr const char* name = "adam_step";

  template <class Backend, class T>
  static void run(const DescentArguments& how, In<double> factor, In<T> gradient, InOut<T> mean, InOut<T> square,
                  InOut<T> weights) {
    Backend::each(weights.rows, weights.cols,
                  AdamEntry<T>{T(how.rate), T(how.momentum), T(how.square_momentum), T(how.epsilon), factor, gradient,
                               mean, square, weights});
  }
};

}  // namespace startile::learning
