#pragma once

#include <optional>

#include "data/dense/cyclic_order.hpp"
#include "data/dense/tiles.hpp"
#include "startile/config/triangle.hpp"

namespace startile::detail {

/// Tiles that hold a matrix's rows and columns in these orders.
template <Scalar T>
struct Ordered {
  Tiles<T>& tiles;
  const CyclicOrder& rows;
  const CyclicOrder& cols;
};

/// Collective. Submits a copy of one matrix, or of a triangle of it, into other orders and owners. Unlike retile, it
/// sends of each tile only the entries that the other rank needs, since here every tile feeds many ranks.
template <Scalar T>
void redistribute(const Ordered<T>& from, const Ordered<T>& to, std::optional<Triangle> triangle = std::nullopt);

}  // namespace startile::detail
