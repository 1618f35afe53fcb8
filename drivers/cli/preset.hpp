// The INI files that --config names.
#pragma once

#include <string>
#include <vector>

namespace startile::detail {

struct PresetEntry {
  /// These two are in lower case, and the section is empty before the first.
  std::string section;
  std::string name;
  /// Without its quotes or a comment after it.
  std::string value;
};

/// Throws InputError, with the line, for what is no entry, section or comment.
std::vector<PresetEntry> read_preset(const std::string& path);

}  // namespace startile::detail
