#pragma once

#include <string>
#include <vector>

#include "data/trace/trace.hpp"

namespace startile::detail {

/// Adds the buses between each rank's memories, with their copies. Of the converter's files only paje.trace has them.
/// `memories` has the names of each rank's. Throws InputError if the file is malformed.
void read_copies(const std::string& paje_file, const std::vector<std::vector<std::string>>& memories, Trace& trace);

}  // namespace startile::detail
