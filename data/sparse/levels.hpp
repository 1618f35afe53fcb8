#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "config/huge_pages.hpp"

namespace startile::detail {

/// The rows of a triangle by levels: each needs only rows of earlier levels, so a GPU can take a level at once.
struct Levels {
  Buffer<int> order{};
  Buffer<int> ends{};

  /// From each row's level.
  static Levels of(const std::vector<int>& levels) {
    Levels sorted{Buffer<int>(levels.size()), Buffer<int>(std::ranges::max(levels) + 1, 0)};
    for (const int level : levels) ++sorted.ends[level];
    std::exclusive_scan(sorted.ends.begin(), sorted.ends.end(), sorted.ends.begin(), 0);
    for (int row = 0; row < std::ssize(levels); ++row) sorted.order[sorted.ends[levels[row]]++] = row;
    return sorted;
  }
};

}  // namespace startile::detail
