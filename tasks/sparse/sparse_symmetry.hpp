#pragma once

#include <optional>

#include "data/sparse/sparse_blocks.hpp"
#include "startile/tasks/cg.hpp"

namespace startile::detail {

struct SparseVerdict {
  /// Set unless A is finite, Hermitian to rounding, and positive on its diagonal but for zero rows.
  std::optional<SolveResult> refusal{};
  bool exactly_hermitian = false;
  /// As in System.
  std::vector<int> zero_rows{};
};

/// Collective. Looks for what makes a square sparse matrix unfit for CG, and gives this rank's part of its diagonal.
template <Scalar T>
SparseVerdict examine(const SparseBlocks<T>& a, Buffer<T>& diagonal);

/// Collective. Whether A is square, finite and Hermitian to the bit.
template <Scalar T>
bool is_exactly_hermitian(const SparseBlocks<T>& a);

}  // namespace startile::detail
