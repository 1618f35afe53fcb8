#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace startile::detail {

/// The first row has the headings.
using TextTable = std::vector<std::vector<std::string>>;

/// After a blank line; the first column to the left, and the others to the right. Nothing if there are only headings.
inline std::string aligned(const TextTable& rows) {
  if (rows.size() == 1) return "";
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  std::string text = "\n";
  for (const auto& row : rows) {
    text += row[0] + std::string(widths[0] - row[0].size(), ' ');
    for (std::size_t k = 1; k < row.size(); ++k) text += fmt::format("  {:>{}}", row[k], widths[k]);
    text += '\n';
  }
  return text;
}

}  // namespace startile::detail
