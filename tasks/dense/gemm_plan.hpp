// The choices behind a product of m×k by k×n: algorithm, tile edge and process grid.
#pragma once

#include "data/tiling.hpp"
#include "startile/tasks/gemm.hpp"

namespace startile::detail {

/// From shapes and tiles alone, so that the result's bits do not depend on the ranks.
GemmAlgorithm choose_algorithm(const Axis& m, const Axis& n, const Axis& k);

struct GemmProblem {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Op op_a = Op::none;
  Op op_b = Op::none;
  std::size_t element_size = sizeof(double);
};

struct GemmPlan {
  Layout layout{0, {}};
  GemmAlgorithm algorithm = GemmAlgorithm::automatic;
};

/// Fills in what `wishes` leaves open: a zero tile, a 0×0 grid, the automatic algorithm.
GemmPlan plan_gemm(const Runtime& runtime, const GemmProblem& problem, const GemmPlan& wishes);

/// The memory that this rank needs: its share of the three matrices, and the tiles passing through.
double gemm_bytes(const Runtime& runtime, const GemmProblem& problem, const GemmPlan& plan);

/// By the classical count: mnk products and mn(k − 1) sums.
double gemm_flops(const GemmProblem& problem, bool complex);

}  // namespace startile::detail
