#pragma once

#include "tasks/krylov/method.hpp"

namespace startile::detail {

const Method& cg_method(CgVariant variant);

/// How many vectors a solve keeps besides b and x, at most.
inline int solver_vectors(CgVariant variant) { return variant == CgVariant::pipelined ? 17 : 12; }

}  // namespace startile::detail
