#pragma once

#include "tasks/krylov/method.hpp"

namespace startile::detail {

const Method& cg_method(CgVariant variant);

/// How many vectors a solve keeps besides b and x, at most.
inline int solver_vectors(CgVariant variant) { return variant == CgVariant::pipelined ? 17 : 12; }

/// The vectors that an iteration reads or writes, counted once for each pass.
inline int vector_passes(Preconditioner kind, CgVariant variant) {
  const int applying = kind == Preconditioner::none ? 2 : kind == Preconditioner::jacobi ? 3 : 6;
  if (variant == CgVariant::classic)
    return kind == Preconditioner::none ? 10 : kind == Preconditioner::jacobi ? 12 : 18;
  return applying + (variant == CgVariant::pipelined ? 25 : 15);
}

}  // namespace startile::detail
