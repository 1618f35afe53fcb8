#pragma once

#include "data/multigrid/level_matrix.hpp"

namespace startile::detail {

/// A level of at most this many unknowns is solved directly.
inline constexpr Index most_direct_rows = 200;

/// A matrix F, with a node for each unknown, for which F Fᴴ is the inverse of A. If A is singular, the
/// unknowns that it does not determine are held at zero. Unlike the inverse itself, F Fᴴ stays positive and accurate
/// when F is rounded to single precision. For an unsymmetric A, another matrix takes the place of Fᴴ.
template <class W>
struct InverseFactor {
  /// F, with each column divided by its largest entry.
  NodeMatrix<W> right;
  /// Fᴴ, with each row multiplied by that.
  NodeMatrix<W> left;
  /// A bound from below on the eigenvalues that it inverts, in the sense of LevelMatrix::mass.
  double lowest_mode;
};

/// Collective.
template <class W>
InverseFactor<W> inverse_factor(const WorkerPool& pool, const LevelMatrix<W>& level, bool is_hermitian);

}  // namespace startile::detail
