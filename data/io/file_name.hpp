#pragma once

#include <string>

namespace startile::detail {

/// FILE, or FILE:PART for a part of it: an array, or columns.
struct FileName {
  std::string path;
  std::string part{};
};

/// A name that exists is all path, whatever colons it has. Any other is cut at the first colon that follows the name of
/// a file, or failing that an extension.
FileName split_file_name(const std::string& name);

}  // namespace startile::detail
