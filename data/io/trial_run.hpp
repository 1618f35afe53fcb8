#pragma once

#include <functional>
#include <optional>
#include <string>

namespace startile::detail {

/// Runs `step` in a copy of this process, with so much processor time and further memory, and waits. Returns nothing if
/// that went well, or no copy could be made. Otherwise returns what it threw, or "" if it crashed or ran out of time.
/// The step must use neither MPI nor StarPU.
std::optional<std::string> trial_run(double seconds, double bytes, const std::function<void()>& step);

}  // namespace startile::detail
