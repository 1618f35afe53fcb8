// The methods other than CG. They take one column at a time, and a system that is marked as general.
#pragma once

#include "tasks/krylov/method.hpp"

namespace startile::detail {

const KrylovMethod& minres_method();
const KrylovMethod& gmres_method();
const KrylovMethod& bicgstab_method();
/// Iterative refinement with the system's factors.
const KrylovMethod& direct_method();

/// How many vectors a solve keeps besides b and x, at most.
inline Index solver_vectors(Method method, Preconditioner kind, Index restart) {
  const bool is_diagonal = kind == Preconditioner::none || kind == Preconditioner::jacobi;
  return method == Method::gmres ? 14 + (is_diagonal ? 1 : 2) * restart : 18;
}

/// The vectors that an iteration reads or writes, on average, counted once for each pass. Multigrid counts its own.
inline Index vector_passes(Method method, Preconditioner kind, Index restart) {
  using enum Preconditioner;
  const int applying = kind == none || kind == amg ? 0 : kind == jacobi ? 2 : 4;
  return method == Method::gmres    ? 7 + applying + restart
         : method == Method::minres ? 18 + applying
                                    : 23 + 2 * applying;
}

}  // namespace startile::detail
