// The factorisations of an equilibrated matrix, behind one interface. All calls are collective.
#pragma once

#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/dense/triangular.hpp"
#include "tasks/factors/equilibration.hpp"
#include "tasks/krylov/single_precision.hpp"

namespace startile::detail {

/// They refer to the matrix that they are made for.
template <Scalar T>
class Factors {
 public:
  Factors() = default;
  Factors(const Factors&) = delete;
  Factors& operator=(const Factors&) = delete;
  virtual ~Factors() = default;

  /// Factors a copy of Â, and returns the column of a pivot that is of no use. The checkpoint may be null.
  /// Throws SystemError if the factors do not fit.
  virtual std::optional<Index> make(CheckpointStore* checkpoint) = 0;
  /// Names what a file holds of them. That takes the place of make() if the scope resumes.
  virtual void keep(CheckpointScope& scope) = 0;

  /// Submits Â⁺ b, or the same with the adjoint.
  virtual Matrix<T> solve(Op op, const Matrix<T>& b) = 0;

  /// That of Â, if these factors give it.
  virtual std::optional<Determinant<T>> determinant() { return std::nullopt; }
  /// The column whose pivot is the least.
  virtual Index weakest_column() = 0;
  /// The largest entry of LU's factors, where those of Â are near 1.
  virtual double growth() { return 1; }
  /// Counts the singular values above the threshold. If that is not all, later solves take the others to be zero.
  virtual std::optional<Index> reveal_rank(double /*threshold*/) { return std::nullopt; }
};

/// By Cholesky or LU, in T or in single precision.
template <Scalar T>
std::unique_ptr<Factors<T>> square_factors(const Equilibrated<T>& a, bool by_cholesky, bool in_single);

/// The QR of Â, or of Âᴴ if that is taller.
template <Scalar T>
std::unique_ptr<Factors<T>> orthogonal_factors(const Equilibrated<T>& a);

/// Only the R of that, for the seminormal equations. It comes from a QR in single precision, or else by Cholesky from
/// Â's product with its adjoint. A solve needs refinement to be as accurate as one by QR.
template <Scalar T>
std::unique_ptr<Factors<T>> seminormal_factors(const Equilibrated<T>& a, bool in_single);

/// The place of the least entry on the diagonal.
template <Scalar T>
Index least_on_diagonal(const Matrix<T>& a) {
  const std::vector<T> diagonal = diagonal_entries(a);
  return std::ranges::min_element(diagonal, {}, magnitude<T>) - diagonal.begin();
}

/// Submits a copy in double precision, unless that is T's own.
template <Scalar T, Scalar U>
Matrix<T> widened(Matrix<U> single) {
  if constexpr (std::is_same_v<T, U>) {
    return single;
  } else {
    Matrix<T> wide = make_matrix<T>(single.tiles().shared_context(), single.tiles().tiling());
    convert_vector(1, single, wide);
    return wide;
  }
}

}  // namespace startile::detail
