#pragma once

#include <optional>
#include <span>

#include "codelets/krylov/cg_step.hpp"

namespace startile::detail {

/// On a singular A, CG lowers the residual to the part of b outside A's range. Then it follows a direction that A maps
/// to nothing, and x grows without bound. If a cycle met such a direction, this returns the number of iterations before
/// it after which the residual was least. `coefficients` has alpha and beta of each state, and `last` is how it ended.
std::optional<Index> best_before_null_direction(std::span<const double> coefficients, const CgState& last,
                                                double epsilon);

}  // namespace startile::detail
