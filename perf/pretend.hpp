// Lets one process play a rank of a larger job. Its transfers are only counted, so its results are void.
#pragma once

#include "startile/config/runtime.hpp"

namespace startile::detail {

struct Tally {
  Index transfers = 0;
  Index bytes_received = 0;
  Index handles = 0;
  Index most_handles = 0;
};

/// Since the last runtime started.
const Tally& tally();

/// A runtime with one worker, which takes itself for that rank.
Runtime pretend(int rank, int ranks);

}  // namespace startile::detail
