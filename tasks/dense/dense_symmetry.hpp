#pragma once

#include "data/dense/tiles.hpp"
#include "tasks/vector/diagnosis.hpp"

namespace startile::detail {

struct Asymmetry {
  /// If only by rounding.
  bool any = false;
  /// For an entry that is not finite, or differs from its mirror by more: where the first is, and what to say.
  std::optional<Position> serious;
  SolveResult refusal;
};

/// Collective. Compares A with its adjoint. With a loader, the tiles above the diagonal come from that, one by one.
template <Scalar T>
Asymmetry find_asymmetry(const Matrix<T>& a, const TileLoader<T>& load_upper = {});

/// Collective. Whether a matrix that is not empty has no serious asymmetry.
template <Scalar T>
bool is_nearly_hermitian(const Matrix<T>& a);

}  // namespace startile::detail
