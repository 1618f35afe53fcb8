#pragma once

#include "data/io/table.hpp"

namespace startile::detail {

/// Collective, for hints.triplets. A table whose rows are row, column, value and perhaps an imaginary part, as a sparse
/// matrix. The largest indices give its shape. Without hints.index_base they count from 1, unless one of them is 0.
std::unique_ptr<EntryReader> open_triplets(const WorkerPool& pool, TextFile file, const TableHints& hints,
                                           double memory);

}  // namespace startile::detail
