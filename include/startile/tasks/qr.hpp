// Householder QR. As in LAPACK, these check neither the rank nor the residual; a Solver does. All are collective, and
// throw InputError if the shapes or tile edges do not match.
#pragma once

#include "startile/data/matrix.hpp"

namespace startile {

/// What Q needs beside the overwritten matrix. Its layout is not that of LAPACK, and depends on the tile edge.
template <Scalar T>
struct Reflectors {
  Matrix<T> blocks;
};

/// Submits A = Q R, for any shape. R then lies on and above A's diagonal, and most of Q below it.
/// Throws SystemError if 32 tiles of a column, or all that it has, do not fit under the memory cap.
template <Scalar T>
[[nodiscard]] Reflectors<T> qr(Matrix<T>& a);

/// Submits B = Q B, or with Op::adjoint Qᴴ B. Q is square, with as many rows as A.
template <Scalar T>
void apply_q(const Matrix<T>& factors, const Reflectors<T>& reflectors, Op op, Matrix<T>& b);

/// For an A with independent columns, submits the X that minimises ‖A X − B‖. With Op::adjoint, it is the shortest X
/// for which Aᴴ X = B. Either overwrites B.
template <Scalar T>
void qr_solve(const Matrix<T>& factors, const Reflectors<T>& reflectors, Op op, Matrix<T>& b, Matrix<T>& x);

}  // namespace startile
