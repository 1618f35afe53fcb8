// How the diagonal block of a Hermitian sparse matrix is stored: its lower triangle alone, in as few bytes as the
// pattern allows.
#pragma once

#include <cstdint>

#include "config/huge_pages.hpp"
#include "config/scalar.hpp"

namespace startile::detail {

template <class T>
class RowBlock;

/// Whole diagonals, with no indices: values[k · stride + i] is A(i, i − offsets[k]), or zero.
struct Diagonals {
  static constexpr int capacity = 64;
  int count = 0;
  int stride = 0;
  /// Ascending, from 0.
  int offsets[capacity] = {};  // NOLINT(*-avoid-c-arrays): device code reads it
};

/// Slices of a few rows, stored step by step: each row's first entry, then each row's second, and so on. The rows of
/// each window are sorted by length, so a slice needs little padding and the next is as long.
///
/// An entry has a value and an offset, its distance from the diagonal; padding has zeros. A slice's first step is the
/// diagonal itself, and its offsets are the rows' places in their window.
struct Slices {
  static constexpr int height = 4;
  static constexpr int window = 512;
  /// Offsets take two 16-bit words each, not one.
  bool wide = false;
};

template <class T>
struct HalfBlock {
  /// With a count of 0, the block is in slices.
  Diagonals diagonals{};
  Slices slices{};
  /// Where each slice's entries begin, and where the last ends.
  Buffer<std::uint32_t> starts{};
  Buffer<std::uint16_t> offsets{};
  Buffer<T> values{};
};

/// Chooses the format from the block's pattern. Diagonal entries lose their imaginary parts.
template <Scalar T>
HalfBlock<T> pack_lower(const RowBlock<T>& block);

}  // namespace startile::detail
