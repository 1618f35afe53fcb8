#pragma once

#include <filesystem>

#include "data/trace/trace.hpp"

namespace startile::detail {

/// Reads a converted trace: the folder's ranks.rec, tasks.rec and comms.rec, and its paje.trace. That may be missing
/// unless a rank has several memories. Throws InputError if they are malformed, or hold less than the ranks recorded.
Trace read_conversion(const std::filesystem::path& folder);

}  // namespace startile::detail
