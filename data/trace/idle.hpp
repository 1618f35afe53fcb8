// Why the workers were idle.
#pragma once

#include <array>

#include "data/trace/trace.hpp"

namespace startile::detail {

/// At each moment, all idle workers of a rank have the same cause. idle.cpp has the rule.
enum class IdleCause { dependency, message, transfer, submission, scheduling };

inline constexpr std::array<std::string_view, 5> idle_cause_names{"dependency", "message", "transfer", "submission",
                                                                  "scheduling"};

/// Seconds, by IdleCause.
using IdleTimes = std::array<double, idle_cause_names.size()>;

struct WorkerIdle {
  /// From `first` to `last`.
  IdleTimes all{};
  /// The part of that in which its rank computed on tiles; see Trace::computes.
  IdleTimes computing{};
};

/// In the order of the workers. `order` is the graph's dependency_order.
std::vector<WorkerIdle> idle_times(const Trace& trace, const std::vector<int>& order, double first, double last);

}  // namespace startile::detail
