#pragma once

#include "startile/tasks/cholesky.hpp"
#include "tasks/dense/sweep_monitor.hpp"

namespace startile::detail {

/// As startile::cholesky. The checkpoint may be null.
template <Scalar T>
std::optional<Index> factor_cholesky(Matrix<T>& a, CheckpointStore* checkpoint, SweepProgress& progress);

}  // namespace startile::detail
