#pragma once

#include <filesystem>

#include "data/trace/recording.hpp"

namespace startile::detail {

struct LoadedTrace {
  Trace trace;
  /// Nothing if the folder holds only an earlier conversion.
  std::optional<Recording> recording;
};

/// Not collective. Throws InputError if the trace is missing, partial or damaged.
LoadedTrace load_trace(const std::filesystem::path& folder);

}  // namespace startile::detail
