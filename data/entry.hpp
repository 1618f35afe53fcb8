#pragma once

#include <algorithm>
#include <span>

#include "config/huge_pages.hpp"
#include "startile/config/scalar.hpp"

namespace startile::detail {

/// The most rows or columns that a matrix may have.
inline constexpr Index longest_side = Index{1} << 48U;

/// An entry on its way from a file, in the widest type.
struct Entry {
  Index row;
  Index col;
  std::complex<double> value;
};

using Batch = Buffer<Entry>;

inline constexpr Index entries_per_round = Index{1} << 19U;

/// Calls take(batches) with the entries of compressed rows, entries_per_round at a time. The first row is `top`.
template <class Integer, class T, class Take>
void for_each_round(Index top, std::span<const Integer> starts, std::span<const Integer> columns,
                    std::span<const T> values, const Take& take) {
  constexpr Index batch_size = entries_per_round / 16;
  std::vector<Batch> batches(entries_per_round / batch_size);
  for (Index k = 0, row = 0; k < std::ssize(values);) {
    for (Batch& batch : batches) {
      batch.resize(std::min(batch_size, std::ssize(values) - k));
      for (Entry& entry : batch) {
        while (starts[row + 1] <= k) ++row;
        entry = {top + row, columns[k], std::complex<double>(values[k])};
        ++k;
      }
    }
    take(std::span(batches));
  }
}

}  // namespace startile::detail
