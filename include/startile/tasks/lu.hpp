// LU with partial pivoting. As in LAPACK, these check neither the condition nor the residual; a Solver does. All are
// collective, and throw InputError if the shapes or tile edges do not match.
#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "startile/tasks/triangular.hpp"

namespace startile {

/// Rows and columns count from 0.
struct Pivots {
  /// For each k in turn, row k was swapped with row rows[k].
  std::vector<Index> rows{};
  /// The first column whose pivot is exactly zero. The factors are complete even then, but cannot solve.
  std::optional<Index> zero{};
};

/// Overwrites A, of any shape, with the L and U for which P A = L U. L lies below the diagonal, and its ones are
/// implied. Each pivot is the first entry with the largest |re| + |im| in its column, on any grid.
/// Throws SystemError if a column of tiles does not fit under the memory cap.
template <Scalar T>
[[nodiscard]] Pivots lu(Matrix<T>& a);

/// Submits B = A⁻¹ B, from the factors of a square A. Pass transpose(factors) or adjoint(factors) for those of A.
template <Scalar T>
void lu_solve(std::type_identity_t<View<T>> factors, const Pivots& pivots, Matrix<T>& b);

/// That of A.
template <Scalar T>
Determinant<T> lu_determinant(const Matrix<T>& factors, const Pivots& pivots);

}  // namespace startile
