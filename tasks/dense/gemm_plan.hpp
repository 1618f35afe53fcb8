#pragma once

#include "data/tiling.hpp"
#include "startile/tasks/gemm.hpp"

namespace startile::detail {

/// For a product of m×k by k×n. From shapes and tiles alone, so that the result's bits do not depend on the ranks.
GemmAlgorithm choose_algorithm(const Axis& m, const Axis& n, const Axis& k);

}  // namespace startile::detail
