#pragma once

#include "config/runtime/context.hpp"
#include "startile/tasks/multigrid.hpp"

namespace startile::detail {

/// What multigrid knows of a problem besides its matrix.
template <Scalar T>
struct NodalModes {
  /// 0 if nobody has said.
  int block_size = 0;
  /// The near-null space, with entries of at most 1. Without it, each of a node's unknowns has a constant.
  std::shared_ptr<const Matrix<Widened<T>>> vectors{};
};

/// Collective. For a matrix of that order. Throws InputError if the options do not fit it, or each other.
template <Scalar T>
NodalModes<T> nodal_modes(const std::shared_ptr<Context>& context, Index order, const MultigridOptions<T>& options);

}  // namespace startile::detail
