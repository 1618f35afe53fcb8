// Whole files from distributed matrices. All calls are collective.
#pragma once

#include "data/dense/tiles.hpp"
#include "data/io/format.hpp"
#include "data/sparse/sparse_rows.hpp"

namespace startile::detail {

/// A Matrix Market array or a table, as the name says. No task on the tiles may be pending.
template <Scalar T>
void write_dense_text(Tiles<T>& tiles, const std::string& path);

/// Matrix Market coordinates, SciPy's CSR in a .npz file, or a MATLAB file, as the name says.
template <Scalar T>
void write_sparse(const SparseRows<T>& matrix, const std::string& path);

}  // namespace startile::detail
