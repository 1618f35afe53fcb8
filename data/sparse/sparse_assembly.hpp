#pragma once

#include <mutex>
#include <vector>

#include "config/runtime/worker_pool.hpp"
#include "data/entry.hpp"
#include "data/sparse/sparse_rows.hpp"

namespace startile::detail {

/// Builds compressed rows from entries in any order, in linear time. Duplicates are summed in the order they came.
///
/// Entries are first dealt into strips of rows, so that each strip can then be sorted in the cache by one worker.
template <Scalar T>
class SparseAssembly {
 public:
  /// For the rows from first_row to before end_row.
  SparseAssembly(const WorkerPool& pool, Index first_row, Index end_row);

  void add(std::span<const Batch> batches);
  [[nodiscard]] Csr<T> finish();

  /// The most memory that a rank takes on the way.
  static double peak_bytes(double rows, double entries) {
    return rows * sizeof(Index) + entries * 2 * (sizeof(Index) + sizeof(T));
  }

 private:
  struct Item {
    std::uint64_t row_in_strip : 16;
    std::uint64_t col : 48;
    T value;
  };
  /// The items of some consecutive strips. Each shelf is freed once it is compressed, and the next one's rows take
  /// over its memory.
  using Shelf = std::vector<Buffer<Item>>;

  /// Room for `count` more items.
  Item* claim(Shelf& shelf, Index count);
  /// Returns where each strip's items went.
  std::vector<std::span<Item>> deal(const Batch& batch);
  /// Returns how many entries are left of the strip, whose place begins at `start`.
  Index compress(Index strip, Index start, Csr<T>& csr) const;

  const WorkerPool& pool_;
  Index first_row_;
  Index rows_;
  unsigned shift_;  // a strip has 2^shift_ rows
  Index strips_;
  Index strips_per_shelf_;
  std::mutex shelves_mutex_;
  std::vector<Shelf> shelves_;
  std::vector<std::vector<std::span<Item>>> dealt_;  // by batch, then strip
};

}  // namespace startile::detail
