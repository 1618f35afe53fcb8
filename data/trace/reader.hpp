#pragma once

#include <filesystem>

#include "data/trace/trace.hpp"

namespace startile::detail {

/// Reads a converted trace: the folder's ranks.rec, tasks.rec and comms.rec, and paje.trace if a rank has more
/// than one memory.
/// Throws InputError if they are malformed, or hold less than the ranks recorded.
Trace read_trace(const std::filesystem::path& folder);

}  // namespace startile::detail
