#pragma once

#include <optional>

#include "data/dense/cyclic_tiles.hpp"
#include "startile/config/triangle.hpp"

namespace startile::detail {

/// Collective. Submits a copy of one matrix, or of a triangle of it, into other orders and owners. Unlike retile, it
/// sends of each tile only the entries that the other rank needs, since here every tile feeds many ranks.
template <Scalar T>
void redistribute(const Ordered<T>& from, const Ordered<T>& to, std::optional<Triangle> triangle = std::nullopt);

}  // namespace startile::detail
