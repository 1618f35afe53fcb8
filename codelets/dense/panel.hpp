#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// A panel fills only the top left of its tile, so that all panels of a matrix can use the same memory.
struct PanelArguments {
  int rows;
  int cols;

  template <class T>
  [[nodiscard]] Block<T> within(Block<T> tile) const {
    return {tile.data, rows, cols, tile.ld};
  }
};

}  // namespace startile::detail
