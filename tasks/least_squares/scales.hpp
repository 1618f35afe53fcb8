// How uneven a matrix's columns and rows are, by their largest entries.
#pragma once

#include <vector>

#include "data/dense/tiles.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "startile/data/sparse_matrix.hpp"

namespace startile::detail {

struct Scales {
  /// Each column's largest magnitude.
  std::vector<double> columns;
  /// With each column scaled to a largest entry of 1: the reciprocal of the least such entry of a row that is not zero,
  /// within a factor of two.
  long double row_spread = 1;
  /// The same for A as it is. A large row makes its columns large, so the first can miss it.
  long double given_row_spread = 1;
};

/// Collective. Every rank gets all of it, with the same bits on any ranks. A must be finite.
template <Scalar T>
Scales scales_of(const Matrix<T>& a);

template <Scalar T>
Scales scales_of(const SparseBlocks<T>& a);

template <Scalar T>
Scales scales_of(const SparseMatrix<T>& a) {
  return scales_of(a.blocks());
}

}  // namespace startile::detail
