#pragma once

#include <vector>

#include "config/crew.hpp"
#include "data/entry.hpp"
#include "data/sparse_rows.hpp"

namespace startile::detail {

/// Builds compressed rows from entries in any order, in linear time. Duplicates are summed in the order they came.
///
/// Entries are first dealt into strips of rows, so that each strip can then be sorted in the cache by one worker.
template <Scalar T>
class SparseAssembly {
 public:
  /// For the rows from first_row to before end_row.
  SparseAssembly(const Crew& crew, Index first_row, Index end_row);

  void add(std::span<const Buffer<Entry<T>>> batches);
  [[nodiscard]] Csr<T> finish();

  /// The most memory that a rank takes on the way.
  static double peak_bytes(double rows, double entries) {
    return rows * sizeof(Index) + entries * (2 * sizeof(Index) + 2 * sizeof(T));
  }

 private:
  struct Item {
    std::uint64_t row_in_strip : 16;
    std::uint64_t col : 48;
    T value;
  };
  /// One batch, by strips.
  struct Dealt {
    Item* items = nullptr;
    std::vector<Index> starts{};
  };

  void deal(const Buffer<Entry<T>>& batch, Dealt& dealt) const;
  /// Returns how many entries are left of the strip, whose place begins at `start`.
  Index compress(Index strip, Index start, Csr<T>& csr) const;

  const Crew& crew_;
  Index first_row_;
  Index rows_;
  unsigned shift_;  // a strip has 2^shift_ rows
  Index strips_;
  std::vector<Buffer<Item>> stores_;
  std::vector<Dealt> dealt_;
};

}  // namespace startile::detail
