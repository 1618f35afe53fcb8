#pragma once

#include "data/trace/trace.hpp"

namespace startile::detail {

/// Stretches each rank's spans over the whole run, gives each task its phase, and finds the submission that happened
/// outside any phase. A recording without notes has only that.
void complete_submitters(Trace& trace);

}  // namespace startile::detail
