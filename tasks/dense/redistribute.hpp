#pragma once

#include <limits>
#include <optional>

#include "data/dense/cyclic_tiles.hpp"
#include "startile/config/triangle.hpp"

namespace startile::detail {

/// Some entries of a matrix. Its columns must begin and end with tiles, in one of the two orders.
struct Region {
  std::optional<Triangle> triangle{};
  Index first_col = 0;
  Index end_col = std::numeric_limits<Index>::max();
};

/// Collective. Submits a copy of a region of one matrix into other orders and owners. Unlike retile, it
/// sends of each tile only the entries that the other rank needs, since here every tile feeds many ranks.
template <Scalar T>
void redistribute(const Ordered<T>& from, const Ordered<T>& to, const Region& region = {});

}  // namespace startile::detail
