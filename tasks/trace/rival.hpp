// Whether another implementation would have been faster than the one that a traced run used.
#pragma once

#include <span>
#include <string>

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

struct Rival {
  /// Empty if there is none.
  std::string name;
  /// The time of the one that was used, over the rival's; 0 if they were not timed.
  double speedup = 0;
};

/// For a CPU implementation, and a task with tiles of these shapes. The codelets that plug-ins can implement are timed
/// on this thread, for some milliseconds each. Of the others, only a `reference` has a rival: the default.
Rival best_rival(const AnyCodelet& codelet, const Implementation& used, ScalarType type,
                 std::span<const Block<char>> tiles);

}  // namespace startile::detail
