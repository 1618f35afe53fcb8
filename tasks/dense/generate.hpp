#pragma once

#include "data/dense/tiles.hpp"
#include "startile/tasks/generate.hpp"

namespace startile::detail {

/// The tiles of generate_spd, or else of generate_random.
template <Scalar T>
TileLoader<T> generator(bool spd, std::uint64_t seed, std::uint32_t stream);

}  // namespace startile::detail
