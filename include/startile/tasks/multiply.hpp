#pragma once

#include "startile/data/matrix.hpp"
#include "startile/data/sparse_matrix.hpp"

namespace startile {

/// Collective. Submits y = A x, for any number of columns. The first call packs A, and keeps that copy with it.
/// x and y may be cut and spread in any way; those from make_vector need no copy.
/// Throws InputError if the shapes do not match, or if y is x.
template <Scalar T>
void multiply(const SparseMatrix<T>& a, const Matrix<T>& x, Matrix<T>& y);

/// Collective. A copy of A, transposed, or transposed and conjugated.
template <Scalar T>
SparseMatrix<T> transposed(const SparseMatrix<T>& a, Op op = Op::transpose);

/// A vector of zeros with as many rows as A, cut and spread like those, so that products and solves work on it in
/// place.
template <Scalar T>
Matrix<T> make_vector(const SparseMatrix<T>& a);

}  // namespace startile
