// Sees through two habits that hide a definite matrix: the sign of a differential operator, and boundary conditions
// that are imposed by clearing a row but not its column.
#pragma once

#include <optional>

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {

template <Scalar T>
struct Reduced {
  /// `sign` A, with zeros in the columns of the boundary rows, and the moduli of their entries. The pattern is A's.
  SparseBlocks<T> a;
  /// -1 if no other row has a positive diagonal entry.
  Real<T> sign;
  /// For each of this rank's rows, its diagonal entry if it has no other, and else 0.
  Buffer<T> boundary;
  Index boundary_rows;
};

/// Collective. Returns nothing if that would be A itself.
template <Scalar T>
std::optional<Reduced<T>> reduce_boundary_rows(const SparseBlocks<T>& a, const Buffer<T>& diagonal);

}  // namespace startile::detail
