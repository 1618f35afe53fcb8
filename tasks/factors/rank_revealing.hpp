#pragma once

#include "tasks/dense/qr.hpp"
#include "tasks/factors/equilibration.hpp"
#include "tasks/vector/retile.hpp"

namespace startile::detail {

/// A matrix with the Q and R that have overwritten it. All calls are collective.
template <Scalar T>
struct QrFactors {
  explicit QrFactors(Matrix<T> a) : factors(std::move(a)), reflectors(qr(factors)) {}

  void apply(Op op, Matrix<T>& b) const { apply_q(factors, reflectors, op, b); }

  Matrix<T> factors;
  Reflectors<T> reflectors;
};

/// The rank of a square R, and the shortest of its least-squares solutions. All calls are collective.
///
/// Pivoting on columns would wait for all ranks at each one. Instead, a step of subspace iteration from random vectors
/// finds a unitary U whose first columns span R's range. With Z for those rows of Uᴴ R, R⁺ is Z⁺ Uᴴ.
template <Scalar T>
class RankRevealing {
 public:
  /// Singular values up to the threshold count as zero. A solution x is short if x / units is.
  RankRevealing(const Matrix<T>& r, double threshold, Matrix<T> units);

  [[nodiscard]] Index rank() const { return rank_; }
  /// Submits R⁺ b, or the same with the adjoint.
  [[nodiscard]] Matrix<T> solve(Op op, Matrix<T> b) const;

 private:
  Matrix<T> units_;
  QrFactors<T> u_;
  Index rank_;
  /// Of Zᴴ, unless R has full rank.
  std::optional<QrFactors<T>> z_;
};

/// Submits the top left of a matrix, or the matrix with zeros after it.
template <Scalar T>
Matrix<T> resized(const Matrix<T>& a, Index rows, Index cols, Part part = Part::all) {
  Matrix<T> corner = laid_out_like<T>(a, rows, cols);
  copy_corner(a, corner, part);
  return corner;
}

/// Submits Aᴴ, and frees A's tiles as it goes. The grid is turned too.
template <Scalar T>
Matrix<T> turned(Matrix<T> a) {
  const Tiling& tiling = a.tiles().tiling();
  const Layout layout{tiling.rows.edge(), {tiling.grid.cols, tiling.grid.rows}};
  Matrix<T> result = make_matrix<T>(a.tiles().shared_context(), block_cyclic(a.cols(), a.rows(), layout));
  if (a.rows() > 0) retile(a.tiles(), result.tiles(), {.op = Op::adjoint, .consumes = true});
  return result;
}

}  // namespace startile::detail
