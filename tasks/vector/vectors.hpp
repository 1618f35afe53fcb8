// Sums, dot products and norms of tiled vectors and matrices. All are collective, and only `wide_norm` waits.
#pragma once

#include <cmath>
#include <span>

#include "data/dense/tiles.hpp"
#include "startile/tasks/vectors.hpp"
#include "tasks/vector/reduction.hpp"

namespace startile::detail {

/// y = beta y + alpha x[0] + alpha x[1] + ..., in that order, for any number of tiles.
template <Scalar T>
void combine(T alpha, std::span<const Tile<T>> x, T beta, const Tile<T>& y);

/// y = alpha x + beta y.
template <Scalar T>
void combine(T alpha, const Matrix<T>& x, T beta, Matrix<T>& y);

/// A factor that changes no digit, and whose reciprocal is in range too. `value` must be positive.
template <Scalar T>
Real<T> power_of_two_near(long double value) {
  constexpr int widest = std::numeric_limits<Real<T>>::max_exponent - 2;
  return std::ldexp(Real<T>(1), std::clamp(std::ilogb(value), -widest, widest));
}

/// x = 2^exponent x, in steps that T can hold.
template <Scalar T>
void scale_by_power_of_two(int exponent, Matrix<T>& x) {
  while (exponent != 0) {
    const Real<T> factor = power_of_two_near<T>(std::ldexp(1.0L, exponent));
    scale<T>(factor, x);
    exponent -= std::ilogb(factor);
  }
}

/// Sets every entry.
template <Scalar T>
void set_all(Matrix<T>& y, T value) {
  y.fill([value](Index /*row*/, Index /*col*/) { return value; });
}

/// Leaves the terms of (Re xᴴy, xᴴx, Im xᴴy) in `sums`, with a record for each column. All three must be spread alike,
/// with the columns side by side in their tiles.
template <Scalar T>
void dot(const Matrix<T>& x, const Matrix<T>& y, Reduction& sums);

/// The 2-norm of a vector, in a type in which it can neither overflow nor vanish.
template <Scalar T>
long double wide_norm(const Matrix<T>& x);

/// to(:, to_col) = from(:, from_col), however the two are cut and spread.
template <Scalar T>
void copy_column(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col);

/// Lets code that needs vectors of one tiling work on a column of any matrix. It copies only where it must.
template <Scalar T>
class ColumnBuffer {
 public:
  ColumnBuffer(const std::shared_ptr<Context>& context, const Tiling& vectors)
      : own_(make_matrix<T>(context, vectors)) {}

  /// Column j of `matrix`, until the next call.
  const Matrix<T>& read(const Matrix<T>& matrix, Index j) {
    if (serves_as_it_is(matrix)) return matrix;
    copy_column(matrix, j, own_, 0);
    return own_;
  }

  /// Calls change(vector), and makes that column j of `matrix`. With `reads`, the vector starts as that column.
  template <class Change>
  void write(Matrix<T>& matrix, Index j, bool reads, Change change) {
    if (serves_as_it_is(matrix)) return change(matrix);
    if (reads) copy_column(matrix, j, own_, 0);
    change(own_);
    copy_column(own_, 0, matrix, j);
  }

 private:
  [[nodiscard]] bool serves_as_it_is(const Matrix<T>& matrix) const {
    const TileStore& tiles = matrix.tiles();
    if (matrix.cols() != 1 || tiles.rows() != own_.tiles().rows()) return false;
    for (Index i = 0; i < tiles.rows().count(); ++i) {
      if (tiles.owner(i, 0) != own_.tiles().owner(i, 0)) return false;
    }
    return true;
  }

  Matrix<T> own_;
};

}  // namespace startile::detail
