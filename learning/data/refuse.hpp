#pragma once

#include <fmt/format.h>

#include <vector>

#include "startile/config/error.hpp"
#include "startile/config/scalar.hpp"

namespace startile::learning {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// As NumPy prints one, so that users know it again.
inline std::string describe(const std::vector<Index>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace startile::learning
