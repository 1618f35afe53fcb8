#pragma once

#include "data/multigrid/level_matrix.hpp"

namespace startile::detail {

/// Collective. The next level, Pᴴ A P. `columns` is by_columns(P). Its rows go to the ranks that have P's columns.
template <class W>
LevelMatrix<W> galerkin_product(const WorkerPool& pool, const LevelMatrix<W>& fine, const NodeMatrix<W>& p,
                                const NodeMatrix<W>& columns);

}  // namespace startile::detail
