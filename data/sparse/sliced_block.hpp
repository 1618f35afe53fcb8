#pragma once

#include "data/sparse/couplings.hpp"
#include "data/sparse/node_matrix.hpp"
#include "data/sparse/sliced_rows.hpp"
#include "data/tiling.hpp"

namespace startile::detail {

/// diag(row_factors) M diag(column_factors), where M is a matrix of nodes.
template <class W>
struct ScaledMatrix {
  const NodeMatrix<W>& nodes;
  /// M has the adjoint of each entry.
  bool adjoint_entries = false;
  /// For this rank's unknowns; null for ones.
  const double* row_factors = nullptr;
  /// For the unknowns of each node that has a place.
  const double* column_factors = nullptr;
  const Places* column_places = nullptr;
};

/// A block of rows: its entries in the columns of one block of x, and the others.
template <class T>
struct SlicedBlock {
  SlicedRows<T> inside;
  std::vector<Coupling<T>> outside;
};

/// Packs the rows from `top` to before `bottom`, which are whole nodes of this rank. x is cut as `cuts` says, and
/// `source` is one of its blocks, or −1 for none.
template <Scalar T, class W>
SlicedBlock<T> slice_block(const ScaledMatrix<W>& matrix, Index top, Index bottom, const Axis& cuts, Index source);

}  // namespace startile::detail
