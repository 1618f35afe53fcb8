#pragma once

#include <memory>
#include <span>

#include "startile/config/runtime.hpp"
#include "startile/config/scalar.hpp"

namespace startile {

namespace detail {
template <class T>
struct SparseBlocks;
}

/// A sparse matrix in blocks of rows, spread over the ranks. It never changes, and copies of it share its memory.
template <Scalar T>
class SparseMatrix {
 public:
  /// Collective. Copies each rank's rows in CSR form, which follow one another in the order of the ranks.
  /// Columns count from 0 over the whole matrix, in any order; duplicates are summed. Blocks have `tile` rows, or with
  /// 0 are balanced by nonzeros. Throws InputError if the arrays do not fit together.
  SparseMatrix(const Runtime& runtime, Index cols, std::span<const Index> row_starts, std::span<const Index> columns,
               std::span<const T> values, Index tile = 0);
  SparseMatrix(const Runtime& runtime, Index cols, std::span<const int> row_starts, std::span<const int> columns,
               std::span<const T> values, Index tile = 0);

  explicit SparseMatrix(detail::SparseBlocks<T> blocks);

  [[nodiscard]] Index rows() const;
  [[nodiscard]] Index cols() const;
  /// Stored entries, over all ranks.
  [[nodiscard]] Index nonzeros() const;

  [[nodiscard]] const detail::SparseBlocks<T>& blocks() const { return *blocks_; }

 private:
  std::shared_ptr<const detail::SparseBlocks<T>> blocks_;
};

}  // namespace startile
