// Judging the solution of a direct solve by A as it was given.
#pragma once

#include "data/dense/tiles.hpp"

namespace startile::detail {

/// A dense A, of which a factorisation read one triangle.
template <Scalar T>
struct GivenMatrix {
  const Matrix<T>& matrix;
  /// A is exactly Hermitian, and the tiles on and below the diagonal stand for all.
  bool is_mirrored = false;
  /// If set, `matrix` is blank, and each tile is loaded for its use and freed again.
  TileLoader<T> load{};
};

/// Each is the worst over the columns, and NaN if one is not finite.
struct DirectResidual {
  /// ‖b − A x‖ / ‖b‖.
  double relative = 0;
  /// The least such ratio among the scaled norms.
  double least_relative = 0;
  /// The largest ratio to ‖b‖ + ‖D x‖ among them, for A's diagonal D. Rounding alone leaves a few ε.
  double backward_error = 0;
};

/// Collective. Overwrites B with B − A X. `inverse_diagonal` is that of A.
template <Scalar T>
DirectResidual take_residual(const GivenMatrix<T>& a, const Matrix<T>& inverse_diagonal, const Matrix<T>& x,
                             Matrix<T>& b);

}  // namespace startile::detail
