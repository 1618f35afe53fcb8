#pragma once

#include <memory>
#include <string>

#include "data/io/entry_reader.hpp"

namespace startile::detail {

/// Collective. A .npz file with one dense array, or a sparse matrix from scipy.sparse.save_npz. Rank 0 streams it.
/// Throws InputError if its arrays expand to more than `most_bytes`.
std::unique_ptr<EntryReader> open_npz(const WorkerPool& pool, const std::string& path, double most_bytes);

}  // namespace startile::detail
