// PETSc's binary files, as MatView and VecView write them.
#pragma once

#include <memory>
#include <string>

#include "data/io/array_file.hpp"

namespace startile::detail {

/// Whether a file whose first 8 bytes are these begins with a matrix, a vector or an index set.
bool starts_as_petsc(std::string_view bytes);

/// Collective. The objects are named 0, 1, ... in the file's order. Rank 0 streams the one that is opened.
std::unique_ptr<ArrayFile> open_petsc(const WorkerPool& pool, const std::string& path);

}  // namespace startile::detail
