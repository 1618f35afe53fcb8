#pragma once

namespace startile::detail {

/// How a task uses a tile.
enum class Access { read, write, update };

}  // namespace startile::detail
