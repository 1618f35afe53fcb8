#pragma once

#include <optional>
#include <vector>

#include "startile/config/triangle.hpp"
#include "startile/data/matrix.hpp"

namespace startile {

/// Collective. Overwrites one triangle of A with the L for which A = L Lᴴ, or the upper one with Lᴴ. It reads only that
/// triangle. Tiles of the other take no memory unless you wrote them, and none once they are zeroed.
///
/// If A is not positive definite, it returns the first row, from 0, whose pivot is not positive and finite; the
/// triangle then holds nothing of use. Throws InputError unless A and its tiles are square.
template <Scalar T>
[[nodiscard]] std::optional<Index> cholesky(Matrix<T>& a, Triangle triangle,
                                            OtherTriangle other = OtherTriangle::zeroed);

/// The same for the lower triangle.
template <Scalar T>
[[nodiscard]] std::optional<Index> cholesky(Matrix<T>& a) {
  return cholesky(a, Triangle::lower);
}

/// The same for several matrices, side by side: their ranks and workers do not wait for each other in between.
template <Scalar T>
[[nodiscard]] std::vector<std::optional<Index>> cholesky_each(const std::vector<Matrix<T>*>& matrices);

/// Collective. Overwrites B with the X for which L Lᴴ X = B. Throws InputError if the shapes or tiles do not match.
template <Scalar T>
void cholesky_solve(const Matrix<T>& l, Matrix<T>& b, Triangle triangle);

template <Scalar T>
void cholesky_solve(const Matrix<T>& l, Matrix<T>& b) {
  cholesky_solve(l, b, Triangle::lower);
}

/// Collective. The natural logarithm of the determinant of L Lᴴ, from a factor in either triangle.
template <Scalar T>
double cholesky_log_determinant(const Matrix<T>& l);

}  // namespace startile
