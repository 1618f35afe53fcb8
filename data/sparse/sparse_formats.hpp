// How the diagonal block of a Hermitian sparse matrix is stored: its lower triangle alone, in as few bytes as the
// pattern allows. Every format cuts the rows into slices, and pads with zeros.
#pragma once

#include <cstdint>

#include "config/huge_pages.hpp"
#include "config/scalar.hpp"

namespace startile::detail {

template <class T>
class RowBlock;

enum class HalfFormat {
  /// For stencils and bands. A slice is `diagonal_height` consecutive rows, with the diagonals that have an entry in
  /// it. A diagonal is one offset, its distance from the main one, and a value for each row. Offsets descend to 0.
  diagonals,
  /// For several unknowns per node. A slice is `patch_edge` consecutive rows, with the aligned squares that have an
  /// entry in it. A patch is one offset, its first column, and its values row by row. The main diagonal is halved,
  /// since it counts as its own mirror.
  patches,
  /// For any pattern. The rows of each `sorting_window` are sorted by length, so a slice of `slice_height` needs
  /// little padding and the next is as long. It is stored step by step: one entry of each row, then another of each.
  /// An entry has a 16-bit offset, its distance from the diagonal. The first step is the diagonal itself, and its
  /// offsets are the rows' places in their window.
  slices,
  /// The same with 32-bit offsets.
  wide_slices
};

template <class T>
inline constexpr int diagonal_height = 256 / sizeof(T);
inline constexpr int patch_edge = 4;
inline constexpr int slice_height = 4;
inline constexpr int sorting_window = 512;

template <class T>
struct HalfBlock {
  HalfFormat format = HalfFormat::slices;
  /// Where each slice's offsets begin, and where the last ends.
  Buffer<std::uint32_t> starts{0};
  /// Two of these words make one offset, in all formats but `slices`.
  Buffer<std::uint16_t> offsets{};
  Buffer<T> values{};
};

/// Chooses the format from the block's pattern. Diagonal entries lose their imaginary parts.
template <Scalar T>
HalfBlock<T> pack_lower(const RowBlock<T>& block);

}  // namespace startile::detail
