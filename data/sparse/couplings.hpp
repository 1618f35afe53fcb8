// The entries of a block of rows that lie in other blocks' columns.
#pragma once

#include <cstdint>
#include <vector>

#include "config/huge_pages.hpp"
#include "config/scalar.hpp"

namespace startile::detail {

template <class T>
class RowBlock;
class Axis;

/// A row that has entries. They run from the previous one's end to its own.
struct CoupledRow {
  int row;
  int end;
};

/// Which of a coupling's sources an entry multiplies, and which element of it.
struct SourcePlace {
  std::uint32_t source : 4;
  std::uint32_t place : 28;
};

/// The entries in the columns of a few blocks: as many as one task can read.
template <class T>
struct Coupling {
  static constexpr int most_sources = 10;
  std::vector<Index> sources{};
  Buffer<CoupledRow> rows{};
  Buffer<SourcePlace> places{};
  Buffer<T> values{};
};

/// The grouping depends on the cuts alone, never on the ranks. With `all`, the block's own columns are a source too.
template <Scalar T>
std::vector<Coupling<T>> find_couplings(const RowBlock<T>& block, const Axis& cuts, bool all);

template <class T>
struct LooseEntry {
  int row;
  Index col;
  T value;
};

/// The same for a list of entries, by ascending rows.
template <Scalar T>
std::vector<Coupling<T>> find_couplings(const std::vector<LooseEntry<T>>& entries, const Axis& cuts);

}  // namespace startile::detail
