#pragma once

#include <optional>

#include "startile/data/matrix.hpp"

namespace startile {

/// Collective. Overwrites A with the lower triangular L for which A = L Lᴴ, reading only A's lower triangle. Tiles
/// above the diagonal take no memory unless you wrote them, and none afterwards.
///
/// If A is not positive definite, it returns the first row, from 0, whose pivot is not positive and finite; A then
/// holds nothing of use. Throws InputError unless A and its tiles are square.
template <Scalar T>
[[nodiscard]] std::optional<Index> cholesky(Matrix<T>& a);

/// Collective. Overwrites B with the X for which L Lᴴ X = B. Throws InputError if the shapes or tiles do not match.
template <Scalar T>
void cholesky_solve(const Matrix<T>& l, Matrix<T>& b);

}  // namespace startile
