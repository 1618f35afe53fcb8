#pragma once

#include <algorithm>

#include "data/block.hpp"

namespace startile::detail {

/// to(i, j) = from(j, i). Eight columns of `from` at a time: more would evict each other from the cache when the
/// leading dimension is a power of two.
template <class T>
void copy_transposed(Block<const T> from, Block<T> to) {
  constexpr int width = 8;
  int i = 0;
  for (; i + width <= to.rows; i += width) {
    for (int j = 0; j < to.cols; ++j) {
      for (int k = 0; k < width; ++k) to(i + k, j) = from(j, i + k);
    }
  }
  for (; i < to.rows; ++i) {
    for (int j = 0; j < to.cols; ++j) to(i, j) = from(j, i);
  }
}

}  // namespace startile::detail
