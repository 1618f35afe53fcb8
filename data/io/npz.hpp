#pragma once

#include <memory>
#include <string>

#include "data/io/array_file.hpp"

namespace startile::detail {

/// Collective. A .npz file of dense arrays, or a sparse matrix from scipy.sparse.save_npz. Rank 0 streams it.
/// An array that expands to more than `most_bytes` is refused.
std::unique_ptr<ArrayFile> open_npz(const WorkerPool& pool, const std::string& path, double most_bytes);

}  // namespace startile::detail
