#pragma once

#include <string>

#include "data/trace/builder.hpp"

namespace startile::detail {

/// Adds the notes, and the copies between each rank's memories. Of the converter's files only paje.trace has those.
/// Throws InputError if the file is malformed.
void read_paje(const std::string& file, TraceBuilder& trace);

}  // namespace startile::detail
