#pragma once

#include <atomic>

#include "startile/tasks/cholesky.hpp"
#include "tasks/checkpoint/checkpoint.hpp"

namespace startile::detail {

/// What a factorisation tells while it runs. The counts are of operations on tiles.
struct CholeskyProgress {
  std::atomic<Index> submitted = 0;
  std::atomic<Index> all = 1;
  /// What a checkpoint supplied: operations, and the leading columns of tiles that those finished.
  Index resumed = 0;
  Index resumed_steps = 0;
};

/// As startile::cholesky. The checkpoint may be null.
template <Scalar T>
std::optional<Index> factor_cholesky(Matrix<T>& a, Checkpoint* checkpoint, CholeskyProgress& progress);

/// A tile edge that keeps all workers busy on a matrix of order n.
Index cholesky_tile(const Runtime& runtime, Index n, std::size_t element_size);

/// The memory of this rank's tiles on and below the diagonal, and of those passing through.
double cholesky_bytes(const Runtime& runtime, Index n, const Layout& layout, std::size_t element_size);

}  // namespace startile::detail
