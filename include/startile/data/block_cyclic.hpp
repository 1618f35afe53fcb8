// Describes a caller's matrix, or a part of it, in any of ScaLAPACK's layouts.
#pragma once

#include <vector>

#include "startile/config/scalar.hpp"

namespace startile {

/// How a matrix's rows are dealt to the rows of a grid, block after block; or its columns to the grid's columns.
/// Those rows or columns of the grid are the places. Everything counts from 0.
struct CyclicAxis {
  /// Of the part that is meant.
  Index size = 0;
  Index block = 1;
  int places = 1;
  /// The place of the first block.
  int source = 0;
  /// Where the part begins in the whole matrix.
  Index start = 0;
  Index first_block = block;

  /// For an index of the whole matrix.
  [[nodiscard]] int place_of(Index index) const { return static_cast<int>((source + block_of(index)) % places); }

  /// How many indices below this one a place holds. For one of its own, that is the index in its local array.
  [[nodiscard]] Index count_before(Index index, int place) const {
    const Index turn = (place - source + places) % places;
    const Index blocks = block_of(index);
    if (blocks == 0) return turn == 0 ? index : 0;
    const Index in_whole_blocks = (blocks - turn + places - 1) / places * block + (turn == 0 ? first_block - block : 0);
    return in_whole_blocks + (blocks % places == turn ? (index - first_block) % block : 0);
  }

 private:
  [[nodiscard]] Index block_of(Index index) const {
    return index < first_block ? 0 : 1 + (index - first_block) / block;
  }
};

template <Scalar T>
struct BlockCyclic {
  /// This rank's entries of the whole matrix, column-major.
  T* local = nullptr;
  Index leading_dimension = 0;
  CyclicAxis rows{};
  CyclicAxis cols{};
  /// The runtime's rank at each point of the grid, row by row; empty for 0, 1, 2 and so on.
  std::vector<int> ranks{};
};

}  // namespace startile
