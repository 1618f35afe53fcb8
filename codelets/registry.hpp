// Every codelet of the process, by name.
#pragma once

#include <map>
#include <string>

#include "codelets/codelet.hpp"

namespace startile::detail {

const std::map<std::string, AnyCodelet*, std::less<>>& all_codelets();

void register_codelet(AnyCodelet& codelet);

/// Zeroes each implementation's count of tasks run.
void reset_task_counts();

}  // namespace startile::detail
