#pragma once

#include <filesystem>
#include <optional>

#include "data/trace/trace.hpp"

namespace startile::detail {

/// The FxT files of one run, by rank.
struct Recording {
  std::vector<std::string> files;
  std::vector<TraceSeal> seals;
  std::uintmax_t bytes = 0;
};

/// Nothing if the folder has no FxT file. Throws InputError if a rank is missing, cut short or of another run.
std::optional<Recording> find_recording(const std::filesystem::path& folder);

/// Throws InputError if a file is damaged.
Trace read_recording(const Recording& recording);

}  // namespace startile::detail
