// How a block of a general sparse matrix is stored for products: in slices of eight consecutive rows, which a vector
// unit takes side by side. A slice is stored step by step, one entry of each row and then another of each, and is
// padded with zeros.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "config/huge_pages.hpp"
#include "config/scalar.hpp"

namespace startile::detail {

inline constexpr int rows_per_slice = 8;

/// How a slice names the columns of a step.
enum class SliceKind : int {
  /// By one 32-bit column, for the first row. The other rows have the columns after it, as in a stencil.
  diagonals,
  /// By 16 bits for each row, counted from the slice's base.
  narrow,
  /// By 32 bits for each row.
  wide
};

struct Slice {
  /// Where its steps begin, and its 16-bit words. The next slice's say where they end.
  std::uint32_t step = 0;
  std::uint32_t word = 0;
  int base = 0;
  SliceKind kind = SliceKind::narrow;
};

template <class T>
struct SlicedRows {
  /// With one more after the last.
  Buffer<Slice> slices{};
  Buffer<std::uint16_t> words{};
  Buffer<T> values{};
};

/// Collects rows one after another.
template <class T>
class SlicePacker {
 public:
  struct Room {
    int* columns;
    T* values;
  };

  /// Sets address space aside for about so many entries, of which only what is used takes memory.
  SlicePacker(Index rows, Index cols, Index entries);

  /// For the next row's entries, in any order.
  Room open_row(Index most) {
    const int start = starts_[rows_];
    if (start + most > std::ssize(columns_)) [[unlikely]] {
      columns_.resize(2 * (start + most));
      values_.resize(columns_.size());
    }
    return {columns_.data() + start, values_.data() + start};
  }
  void close_row(int count) {
    starts_[rows_ + 1] = starts_[rows_] + count;
    if (++rows_ == rows_per_slice) pack_slice();
  }

  [[nodiscard]] SlicedRows<T> finish() &&;

 private:
  void pack_slice();
  /// Returns false if they would need too much padding.
  bool pack_diagonals(int longest);
  template <class Word>
  void pack_gathered(SliceKind kind, int steps, int base);
  /// Adds a slice, and returns where its words and values go.
  template <class Word>
  std::pair<Word*, T*> append(SliceKind kind, int steps, int base, int words);

  Index cols_;
  SlicedRows<T> packed_;
  // The rows of the slice in hand.
  int rows_ = 0;
  std::array<int, rows_per_slice + 1> starts_{};
  std::vector<int> columns_;
  std::vector<T> values_;
  // Its diagonals, by their columns in its first row.
  struct Diagonal {
    std::uint32_t slice;
    int first;
    int step;
  };
  std::vector<Diagonal> table_ = std::vector<Diagonal>(2048);
  std::vector<int> diagonals_;
  std::vector<T> staged_;
  int failures_ = 0;
  int slices_to_next_try_ = 0;
};

}  // namespace startile::detail
