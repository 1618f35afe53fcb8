#pragma once

#include "startile/tasks/cholesky.hpp"
#include "tasks/dense/sweep_monitor.hpp"

namespace startile::detail {

/// As startile::cholesky. The checkpoint may be null.
template <Scalar T>
std::optional<Index> factor_cholesky(Matrix<T>& a, CheckpointStore* checkpoint, SweepProgress& progress);

/// A tile edge that keeps all workers busy on a matrix of order n.
Index cholesky_tile(const Runtime& runtime, Index n, std::size_t element_size);

/// The memory of this rank's tiles on and below the diagonal, and of those passing through.
double cholesky_bytes(const Runtime& runtime, Index n, const Layout& layout, std::size_t element_size);

}  // namespace startile::detail
