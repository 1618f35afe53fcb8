#pragma once

#include "startile/data/matrix.hpp"

namespace startile::detail {

/// Collective. Overwrites B with B − A X, for a Hermitian A of which it reads the tiles on and below the diagonal.
/// Returns the largest ‖b − A x‖ / ‖b‖ among the columns; NaN if one is not finite.
template <Scalar T>
double subtract_hermitian_product(const Matrix<T>& a, const Matrix<T>& x, Matrix<T>& b);

}  // namespace startile::detail
