#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/trace/trace.hpp"

namespace startile::detail {

struct LoadedTrace {
  Trace trace;
  /// The files that the conversion wrote.
  std::vector<std::string> files;
};

/// Converts the FxT files in `folder` with StarPU's converter, reads the result, and keeps that in `output`, which is
/// created if need be. A folder without FxT files may hold an earlier conversion instead. Not collective.
/// Throws InputError if the trace is missing, partial or damaged; earlier results then stay as they were.
LoadedTrace load_trace(const std::filesystem::path& folder, const std::filesystem::path& output);

}  // namespace startile::detail
