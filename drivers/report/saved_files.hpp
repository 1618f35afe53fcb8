// What this run has saved so far, so that an error after that can say what is not lost.
#pragma once

#include <string>
#include <vector>

#include "config/message.hpp"

namespace startile::detail {

inline std::vector<std::string>& saved_files() {
  static std::vector<std::string> paths;
  return paths;
}

/// "...; x.npy was saved", or the message alone if nothing was.
inline std::string with_saved_files(const std::string& message) {
  const std::vector<std::string>& paths = saved_files();
  if (paths.empty()) return message;
  return fmt::format("{}; {} {} saved", message, format_list(paths), paths.size() == 1 ? "was" : "were");
}

}  // namespace startile::detail
