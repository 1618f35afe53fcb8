// StarPU's environment variables, which it aborts on if they are malformed.
#pragma once

#include <initializer_list>
#include <optional>

namespace startile::detail {

/// Throws InputError for a value that StarPU cannot take. Unsets empty ones, which StarPU would read as 0.
void check_starpu_variables();

/// The bytes of tiles that STARPU_LIMIT_CPU_MEM allows a rank, unless there is a disk to take the rest.
/// StarPU waits forever for more.
std::optional<double> starpu_memory_limit();

/// The count in the first of these checked variables that is set.
std::optional<int> count_in(std::initializer_list<const char*> variables);

}  // namespace startile::detail
