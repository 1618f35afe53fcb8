#pragma once

#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Collective. Checks that A is finite, Hermitian and positive on its diagonal but for zero rows, and sets up its
/// operator and preconditioner, which refer to A. Throws InputError unless A is square.
template <Scalar T>
System<T> dense_system(const Matrix<T>& a, Preconditioner preconditioner, bool mixed_precision = false);

/// Collective. Submits Jacobi's weights: 1 / aᵢᵢ, or 0 where aᵢᵢ is not positive. Each lies with its diagonal tile.
template <Scalar T>
Matrix<T> inverse_diagonal_of(Tiles<T>& a);

/// A smaller matrix stays in the cache, or its tasks are too brief to gain from sharing a pass.
inline constexpr Index least_order_for_groups = 2048;

/// Throws InputError for one that a memory cap rules out.
void check_dense_preconditioner(const Context& context, Preconditioner kind);

}  // namespace startile::detail
