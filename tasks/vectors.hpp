// Sums, dot products and norms of tiled vectors and matrices. All are collective, and only `norm` waits.
#pragma once

#include <span>

#include "data/tiles.hpp"
#include "tasks/reduction.hpp"

namespace startile::detail {

/// y = beta y + alpha x[0] + alpha x[1] + ..., in that order, for any number of tiles.
template <Scalar T>
void combine(T alpha, std::span<const Tile<T>> x, T beta, const Tile<T>& y);

/// y = alpha x + beta y.
template <Scalar T>
void combine(T alpha, const Matrix<T>& x, T beta, Matrix<T>& y);

/// y = beta y; zeros for beta = 0, whatever y held.
template <Scalar T>
void scale(T beta, Matrix<T>& y);

/// Sets every entry.
template <Scalar T>
void set_all(Matrix<T>& y, T value) {
  y.fill([value](Index /*row*/, Index /*col*/) { return value; });
}

/// Leaves the terms of (Re xᴴy, xᴴx) in `sums`.
template <Scalar T>
void dot(const Matrix<T>& x, const Matrix<T>& y, Reduction& sums);

/// The 2-norm of a vector, safe from overflow and underflow.
template <Scalar T>
long double norm(const Matrix<T>& x);

/// to(:, to_col) = from(:, from_col), however the two are cut and spread.
template <Scalar T>
void copy_column(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col);

}  // namespace startile::detail
