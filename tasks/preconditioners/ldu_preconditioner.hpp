#pragma once

#include <functional>

#include "data/sparse/ldu_factor.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Collective. Gives a general system symmetric Gauss-Seidel or ILU(0) within each of its diagonal blocks.
/// factor(i, settings) is asked for the blocks whose pieces of the vectors this rank owns, on any of its workers.
template <Scalar T>
void add_ldu_preconditioner(System<T>& system, const std::shared_ptr<Context>& context, Preconditioner kind,
                            const std::function<LduFactor<T>(Index, LduSettings)>& factor);

}  // namespace startile::detail
