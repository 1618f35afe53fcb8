#pragma once

#include "data/sparse/sparse_rows.hpp"
#include "data/tiling.hpp"

namespace startile::detail {

/// The rows of one block. Rows and columns count from the block's top, so its diagonal is where they are equal.
template <class T>
class RowBlock {
 public:
  RowBlock(const Csr<T>& csr, Index top, Index rows)
      : starts_(csr.starts.data() + (top - csr.first_row)),
        columns_(csr.columns.data()),
        values_(csr.values.data()),
        top_(top),
        rows_(static_cast<int>(rows)) {}

  [[nodiscard]] Index top() const { return top_; }
  [[nodiscard]] int rows() const { return rows_; }

  /// The columns, in the whole matrix, of the entries from the block's first column to before the diagonal.
  [[nodiscard]] std::span<const Index> left_of_diagonal(int row) const {
    const Index* end = columns_ + starts_[row + 1];
    const Index* first = std::find_if(columns_ + starts_[row], end, [&](Index col) { return col >= top_; });
    return {first, std::find_if(first, end, [&](Index col) { return col >= top_ + row; })};
  }

  [[nodiscard]] Index entries() const { return starts_[rows_] - starts_[0]; }

  /// Calls visit(column, value) for the entries in the block's own columns, up to and with the diagonal.
  template <class Visit>
  void for_each_lower(int row, Visit visit) const {
    for_each_inside(row, visit, row);
  }

  /// The same up to and with the column `last`.
  template <class Visit>
  void for_each_inside(int row, Visit visit, int last) const {
    Index k = starts_[row];
    const Index end = starts_[row + 1];
    while (k < end && columns_[k] < top_) ++k;
    for (; k < end && columns_[k] <= top_ + last; ++k) visit(static_cast<int>(columns_[k] - top_), values_[k]);
  }

  /// Calls visit(column of the whole matrix, value) for the entries outside the block's own columns, or for all.
  template <class Visit>
  void for_each_outside(int row, bool all, Visit visit) const {
    const Index begin = starts_[row];
    const Index end = starts_[row + 1];
    if (!all && (begin == end || (columns_[begin] >= top_ && columns_[end - 1] < top_ + rows_))) return;
    for (Index k = begin; k < end; ++k) {
      if (all || columns_[k] < top_ || columns_[k] >= top_ + rows_) visit(columns_[k], values_[k]);
    }
  }

 private:
  const Index* starts_;
  const Index* columns_;
  const T* values_;
  Index top_;
  int rows_;
};

template <class T>
class PackedProduct;

/// A sparse matrix cut into blocks of rows. Each rank has some consecutive whole blocks.
template <class T>
struct SparseBlocks : SparseRows<T> {
  /// Of the blocks, and of the vectors that the matrix multiplies.
  Tiling tiling;
  Index first_block = 0;
  Index own_blocks = 0;
  Index nonzeros = 0;
  /// What cut_into_blocks needs to make the same cuts again, on any workers.
  Index shares = 0;
  Index tile = 0;
  /// What multiply() has made of it.
  mutable std::shared_ptr<PackedProduct<T>> product{};

  /// The kth of this rank's blocks.
  [[nodiscard]] RowBlock<T> block(Index k) const {
    return {this->own, tiling.rows.start(first_block + k), tiling.rows.extent(first_block + k)};
  }
  [[nodiscard]] int owner_of_row(Index row) const { return tiling.owner(tiling.rows.find(row), 0); }
};

/// Collective. Makes blocks of `tile` rows, or with 0 of equal work, and moves the rows to their blocks' owners.
/// The work is cut into `shares`, or with 0 into as many as suit the workers.
template <Scalar T>
SparseBlocks<T> cut_into_blocks(SparseRows<T> matrix, Index tile, Index shares = 0);

}  // namespace startile::detail
