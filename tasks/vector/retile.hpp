#pragma once

#include <optional>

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

/// Collective. A copy of a matrix with other cuts, each tile on the rank that has its first entry. Nothing if those are
/// its cuts.
template <Scalar T>
std::optional<Matrix<T>> recut(const View<T>& view, Axis rows, Axis cols);

}  // namespace startile::detail
