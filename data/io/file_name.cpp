#include "data/io/file_name.hpp"

#include <filesystem>

#include "data/io/format.hpp"

namespace startile::detail {

FileName split_file_name(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::exists(name, ignored)) return {name};
  for (const bool must_exist : {true, false}) {
    for (std::size_t colon = name.find(':'); colon < name.size() - 1; colon = name.find(':', colon + 1)) {
      const std::string path = name.substr(0, colon);
      if (must_exist ? std::filesystem::is_regular_file(path, ignored) : !format_by_name(name) && format_by_name(path))
        return {path, name.substr(colon + 1)};
    }
  }
  return {name};
}

}  // namespace startile::detail
