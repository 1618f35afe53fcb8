#pragma once

#include "data/dense/tiles.hpp"

namespace startile::detail {

struct Retiling {
  Op op = Op::none;
  double factor = 1;
  /// Frees each tile of the source once it is copied.
  bool consumes = false;
};

/// Collective. Submits to = factor · op(from), however the two are cut and spread.
template <Scalar T>
void retile(Tiles<T>& from, Tiles<T>& to, const Retiling& how = {});

}  // namespace startile::detail
