#pragma once

#include "startile/tasks/cholesky.hpp"
#include "tasks/dense/sweep_monitor.hpp"

namespace startile::detail {

/// As startile::cholesky. The checkpoint may be null, and must be for the upper triangle.
template <Scalar T>
std::optional<Index> factor_cholesky(Matrix<T>& a, CheckpointStore* checkpoint, SweepProgress& progress,
                                     Triangle triangle = Triangle::lower, OtherTriangle other = OtherTriangle::zeroed);

}  // namespace startile::detail
