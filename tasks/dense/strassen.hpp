#pragma once

#include "data/dense/tiles.hpp"

namespace startile::detail {

/// Collective. Submits c = alpha a b + beta c. Whole tiles, as many as can be halved, go by Winograd's seven products,
/// and the rest in the classical way. There must be enough for one level.
template <Scalar T>
void strassen(T alpha, const TileView<T>& a, const TileView<T>& b, T beta, Tiles<T>& c);

/// 0, 1 or 2, by the whole tiles in the least dimension.
int strassen_levels(const Axis& m, const Axis& n, const Axis& k);

}  // namespace startile::detail
