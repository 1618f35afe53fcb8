#pragma once

#include <array>
#include <cstdint>

#include "startile/config/error.hpp"
#include "startile/config/scalar.hpp"

namespace startile::learning {

enum class Method { sgd, adam, kfac };
inline constexpr std::array method_names{"sgd", "adam", "kfac"};

/// With the architecture and the data, all that decides the weights after so many steps.
struct Recipe {
  Method method;
  std::uint64_t seed;
  /// The most samples in a step, over all replicas, and in one chunk.
  Index batch;
  Index tile;
  int replicas;
  Index average_every;
  double learning_rate;
  double decay;
  double momentum;
  /// The longest gradient, or for K-FAC the longest step in the curvature's norm; 0 for any.
  double clip;
  double damping;
  Index refresh_every;
};

/// Ends a training that has gone out of bounds.
class Diverged : public Error {
 public:
  using Error::Error;
};

}  // namespace startile::learning
