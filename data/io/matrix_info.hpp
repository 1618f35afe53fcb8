#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/scalar.hpp"

namespace startile::detail {

/// What is known of a matrix before its values are read.
struct MatrixInfo {
  Index rows = 0;
  Index cols = 0;
  /// Nothing for a generator, which can make any type.
  std::optional<ScalarType> type{};
  /// It has one dimension only, and counts as a column.
  bool flat = false;
  /// What the user should know of how the file was understood.
  std::vector<std::string> notes{};
};

}  // namespace startile::detail
