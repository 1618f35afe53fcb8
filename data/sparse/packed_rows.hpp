// Compressed rows of a general sparse matrix, with each column given by its distance from the
// row's anchor, in 16 bits where that fits. A row's anchor is its own number, unless a list of anchors is given.
#pragma once

#include <array>
#include <cstdint>

#include "config/huge_pages.hpp"
#include "config/scalar.hpp"

namespace startile::detail {

struct RowsFormat {
  /// Two words make one offset, which then has a sign.
  bool wide = false;
  /// An entry's column is its row's anchor plus its offset plus this.
  int shift = 0;
};

RowsFormat pack_offsets(const Buffer<int>& distances, bool may_narrow, Buffer<std::uint16_t>& offsets);

/// Runs of rows that have no entry in each other's columns, so that a GPU can relax them at once.
struct Stages {
  static constexpr int most = 8;
  /// 0 if there would be more than that.
  int count = 0;
  std::array<int, most + 1> starts{};
};

template <class T>
struct PackedRows {
  RowsFormat format{};
  Buffer<std::uint32_t> starts{0};
  Buffer<std::uint16_t> offsets{};
  Buffer<T> values{};

  /// From each entry's column less its row's anchor.
  void set_offsets(const Buffer<int>& distances, bool may_narrow = true) {
    format = pack_offsets(distances, may_narrow, offsets);
  }
};

/// Collects rows one after another.
class RowPacker {
 public:
  /// Sets address space aside, of which only what is used takes memory.
  RowPacker(Index rows, Index entries);

  void add(int distance, double value) {
    distances_.push_back(distance);
    rows_.values.push_back(value);
  }
  void end_row() { rows_.starts.push_back(static_cast<std::uint32_t>(distances_.size())); }

  /// For rows that are their own anchors.
  [[nodiscard]] Stages stages() const;

  /// Some of those rows.
  [[nodiscard]] RowPacker rows(const Buffer<int>& which) const;
  /// Some of their columns, each as a row whose anchor is the column.
  [[nodiscard]] RowPacker columns(const Buffer<int>& which) const;

  [[nodiscard]] PackedRows<double> finish(bool may_narrow) &&;

 private:
  [[nodiscard]] int height() const { return static_cast<int>(rows_.starts.size()) - 1; }

  /// Calls visit(row, distance, value) for each entry.
  template <class Visit>
  void for_each_entry(Visit visit) const;

  PackedRows<double> rows_;
  Buffer<int> distances_;
};

}  // namespace startile::detail
