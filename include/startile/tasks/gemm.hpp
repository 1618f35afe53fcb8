#pragma once

#include <type_traits>

#include "startile/data/matrix.hpp"

namespace startile {

/// Which matrix stays where it is while the other two travel. The automatic choice depends on shapes and tile alone.
enum class GemmAlgorithm {
  automatic,
  stationary_c,
  stationary_a,
  stationary_b,
  /// Strassen-Winograd on whole tiles, one or two levels, and never chosen automatically. It saves up to 23% of the
  /// work, but bounds an entry's error only by the largest entries of a and b.
  strassen
};

/// Collective. Submits c = alpha a b + beta c and returns before it ends. With beta = 0, c is not read.
/// Where the tiles do not match, the smaller matrices are copied into tiles that do.
/// Throws InputError if the shapes do not match, or if c is also a factor.
template <Scalar T>
void gemm(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a, std::type_identity_t<View<T>> b,
          std::type_identity_t<T> beta, Matrix<T>& c, GemmAlgorithm algorithm = GemmAlgorithm::automatic);

}  // namespace startile
