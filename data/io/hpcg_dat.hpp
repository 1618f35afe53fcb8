#pragma once

#include <optional>
#include <string>

#include "data/problems/hpcg_grid.hpp"

namespace startile::detail {

/// HPCG's input file: two lines of any text, the local grid, and then perhaps the seconds and the grid of ranks.
/// Whatever follows a line's numbers is a comment.
struct HpcgDat {
  Triple local{};
  std::optional<Index> seconds{};
  std::optional<Triple> ranks{};
};

/// Throws InputError, with the line, for a file that is not like that.
HpcgDat read_hpcg_dat(const std::string& path);

}  // namespace startile::detail
