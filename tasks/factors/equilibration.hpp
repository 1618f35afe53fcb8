// Scaling a dense matrix by powers of two, so that neither pivots, nor the rank, nor the range of single precision
// depend on the units of its rows and columns. All calls are collective.
#pragma once

#include <span>

#include "data/dense/tiles.hpp"

namespace startile::detail {

/// Zeros of another shape, with the tile edge and grid of a block-cyclic matrix.
template <Scalar U, Scalar T>
Matrix<U> laid_out_like(const Matrix<T>& a, Index rows, Index cols) {
  const Tiles<T>& tiles = a.tiles();
  return make_matrix<U>(tiles.shared_context(), block_cyclic(rows, cols, {tiles.rows().edge(), tiles.tiling().grid}));
}

/// Submits a copy that is laid out like the view's matrix.
template <Scalar T>
Matrix<T> plain_copy(View<T> a);

/// Throws SystemError unless so many more matrices like this one fit.
void require_copies(const TileStore& like, double count, std::string_view purpose);

/// The largest |re| + |im| in each row and column. A NaN counts as infinite.
struct LargestEntries {
  std::vector<double> rows;
  std::vector<double> cols;
};

/// The weights of the rows, if there are any, count for the columns alone. Here and below, a view is not an adjoint.
template <Scalar T>
LargestEntries largest_entries(View<T> a, const Matrix<T>* row_weights = nullptr);

/// The largest size over the least that is positive.
double spread_of_sizes(std::span<const double> sizes);

/// A power of two for each size, which brings it near 1. A size of zero is taken to be the largest.
template <Scalar T>
std::vector<double> weights_for(std::span<const double> sizes);

template <Scalar T>
Matrix<T> vector_beside(const Matrix<T>& a, std::span<const double> entries);

/// Submits diag(rows) · from · diag(cols), in T or its single precision. Null weights are ones. With `lower`, the tiles
/// above the diagonal stay blank.
template <Scalar U, Scalar T>
Matrix<U> rescaled_matrix(const Matrix<T>* rows, std::type_identity_t<View<T>> from, const Matrix<T>* cols,
                          bool lower = false);

/// `symmetric` makes the diagonal even. Scaling the rows changes a fit, and scaling the columns the shortest solution.
/// Saved factors store these numbers.
enum class Scaling { symmetric, both, columns, rows };

/// Â = diag(left) · A · diag(right), which is not stored.
template <Scalar T>
class Equilibrated {
 public:
  /// A must outlive it.
  Equilibrated(View<T> matrix, const LargestEntries& largest, Scaling scaling);

  /// Submits A x, or Aᴴ x.
  [[nodiscard]] Matrix<T> unscaled_times(Op op, const Matrix<T>& x) const;
  /// Submits the upper triangle of Aᴴ A, or of A Aᴴ if that is smaller.
  [[nodiscard]] Matrix<T> unscaled_gram() const;
  /// Submits Â x, or Âᴴ x.
  [[nodiscard]] Matrix<T> times(Op op, const Matrix<T>& x) const;
  /// Submits a copy of Â.
  template <Scalar U>
  [[nodiscard]] Matrix<U> copy(bool lower = false) const {
    return rescaled_matrix<U, T>(&left, a, &right, lower);
  }
  [[nodiscard]] bool is_wide() const { return a.rows() < a.cols(); }

  View<T> a;
  std::vector<double> row_weights;
  std::vector<double> col_weights;
  /// The same as vectors.
  Matrix<T> left;
  Matrix<T> right;
  /// ‖Â‖₂, estimated from below.
  double norm = 0;
};

/// Estimates the 2-norm of a map from below, by the power method. It applies the map and its adjoint in turn, beginning
/// with `first` on a vector like this one. Infinite if a result is not finite.
template <Scalar T>
double estimate_norm(const std::function<Matrix<T>(Op, const Matrix<T>&)>& apply, Op first, const Matrix<T>& like);

}  // namespace startile::detail
