// What cost a run the most time, and what to change.
#pragma once

#include "data/trace/summary.hpp"

namespace startile::detail {

struct Finding {
  /// A name for programs, such as "too_few_tiles".
  std::string kind;
  /// An estimate of the time that it added to the run.
  double seconds = 0;
  std::string title;
  std::string evidence;
  /// The option or variable as it is typed, such as "--tile 256". It is empty if nothing need be added to the command.
  std::string option;
  std::string advice;
};

/// The largest first.
std::vector<Finding> find_costs(const Trace& trace, const TraceSummary& summary);

}  // namespace startile::detail
