#pragma once

#include "startile/tasks/cg.hpp"

namespace startile::detail {

bool is_worse(Status a, Status b);

/// The number by which checkpoints know a status.
Index stored_number(Status status);
/// Throws InputError for an unknown one.
Status stored_status(Index number);

}  // namespace startile::detail
