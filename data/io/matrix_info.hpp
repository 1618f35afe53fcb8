#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/scalar.hpp"

namespace startile::detail {

/// What the user should know of how a file was understood.
using Notes = std::vector<std::string>;

/// What is known of a matrix before its values are read.
struct MatrixInfo {
  Index rows = 0;
  Index cols = 0;
  /// Nothing for a generator, which can make any type.
  std::optional<ScalarType> type{};
  /// It has one dimension only, and counts as a column.
  bool flat = false;
  /// For a sparse matrix: at most this many entries are stored.
  std::optional<Index> entries{};
  Notes notes{};
};

}  // namespace startile::detail
