#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "config/runtime/context.hpp"
#include "config/scalar.hpp"

namespace startile::detail {

/// Consecutive rows of a sparse matrix, compressed. Each row's columns ascend, and none comes twice.
template <class T>
struct Csr {
  Index first_row = 0;
  /// Row first_row + k has the entries from starts[k] to before starts[k + 1].
  Buffer<Index> starts{0};
  Buffer<Index> columns{};
  Buffer<T> values{};

  [[nodiscard]] Index rows() const { return std::ssize(starts) - 1; }
  [[nodiscard]] Index entries() const { return starts.back(); }
  /// The entry at a position of the whole matrix, in one of these rows.
  [[nodiscard]] T at(Index row, Index col) const {
    const Index* end = columns.data() + starts[row - first_row + 1];
    const Index* found = std::lower_bound(columns.data() + starts[row - first_row], end, col);
    return found != end && *found == col ? values[found - columns.data()] : T(0);
  }
};

/// A sparse matrix of which each rank has some consecutive rows, in the order of the ranks.
template <class T>
struct SparseRows {
  std::shared_ptr<Context> context;
  Index rows = 0;
  Index cols = 0;
  Csr<T> own{};
};

}  // namespace startile::detail
