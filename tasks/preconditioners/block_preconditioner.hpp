#pragma once

#include <functional>

#include "data/sparse/ldl_factor.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Collective. Gives the system symmetric Gauss-Seidel or IC(0) within each of its diagonal blocks.
/// lower_of(i) is asked for the blocks whose pieces of the vectors this rank owns, on any of its workers.
template <Scalar T>
void add_block_preconditioner(System<T>& system, const std::shared_ptr<Context>& context, Preconditioner kind,
                              const std::function<LowerTriangle<T>(Index)>& lower_of);

}  // namespace startile::detail
