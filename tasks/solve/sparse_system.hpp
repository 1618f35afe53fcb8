#pragma once

#include "data/sparse/sparse_blocks.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Collective. Checks that A is finite, Hermitian and positive on its diagonal, and sets up its operator and
/// preconditioner. Throws InputError unless A is square, and SystemError unless a solve by this variant fits in memory.
template <Scalar T>
System<T> sparse_system(const SparseBlocks<T>& a, Preconditioner preconditioner, CgVariant variant,
                        bool mixed_precision = false);

}  // namespace startile::detail
