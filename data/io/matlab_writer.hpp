// A MATLAB file of one variable, which is named after the file. Rank 0 gathers the matrix for matio.
// All calls are collective.
#pragma once

#include "data/dense/tiles.hpp"
#include "data/sparse/sparse_rows.hpp"

namespace startile::detail {

/// No task on the tiles may be pending.
template <Scalar T>
void write_matlab(Tiles<T>& tiles, const std::string& path);

/// In double precision, which every version of MATLAB reads.
template <Scalar T>
void write_matlab(const SparseRows<T>& matrix, const std::string& path);

}  // namespace startile::detail
