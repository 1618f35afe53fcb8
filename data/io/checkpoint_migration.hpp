#pragma once

#include "data/io/checkpoint_file.hpp"

namespace startile::detail {

/// Gives a header that was read the names of version 2. Its pieces are the same in both.
void migrate_from_version_1(CheckpointHeader& header);

}  // namespace startile::detail
