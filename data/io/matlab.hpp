// MATLAB's files of versions 5 to 7.3, through matio.
#pragma once

#include <memory>
#include <string>

#include "data/io/array_file.hpp"

namespace startile::detail {

/// Throws InputError, starting with `path`, if this build lacks matio.
void require_matio(const std::string& path);

/// Collective. The arrays are the variables, and the fields of structures under names such as "Problem.A".
/// Rank 0 holds the one that is read.
std::unique_ptr<ArrayFile> open_matlab(const WorkerPool& pool, const std::string& path);

}  // namespace startile::detail
