#pragma once

#include <functional>

#include "startile/config/access.hpp"

struct _starpu_data_state;

namespace startile::detail {

/// StarPU's record of one tile.
using Handle = _starpu_data_state*;

/// Runs `action` on another thread once earlier tasks allow that access on a memory node, or with -1 on none.
/// `afterwards` runs once the tile is let go again.
void when_available(
    Handle handle, int node, Access access, std::function<void()> action, std::function<void()> afterwards = [] {});

}  // namespace startile::detail
