#pragma once

#include "tasks/krylov/method.hpp"

namespace startile::detail {

const KrylovMethod& cg_method(CgVariant variant);

/// How many vectors a solve keeps besides b and x, at most.
inline int solver_vectors(CgVariant variant) { return variant == CgVariant::pipelined ? 17 : 12; }

/// The vectors that an iteration reads or writes, counted once for each pass. Multigrid counts its own.
inline int vector_passes(Preconditioner kind, CgVariant variant) {
  using enum Preconditioner;
  const int applying = kind == amg ? 0 : kind == none ? 2 : kind == jacobi ? 3 : 6;
  if (variant == CgVariant::classic) return kind == none ? 10 : kind == jacobi ? 12 : 12 + applying;
  return applying + (variant == CgVariant::pipelined ? 25 : 15);
}

}  // namespace startile::detail
