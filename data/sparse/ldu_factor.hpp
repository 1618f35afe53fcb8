// Preconditioners of the form (I + L) D (I + U), where L and U have the patterns of a diagonal block's triangles.
#pragma once

#include "data/block.hpp"
#include "data/sparse/levels.hpp"
#include "data/sparse/packed_rows.hpp"

namespace startile::detail {

template <class T>
class RowBlock;

/// A strict triangle, with its rows in the order in which they are solved: from the last for an upper one. In each row,
/// the entry nearest the diagonal comes last, since its unknown is the last to be known.
template <class T>
struct SolvableTriangle {
  PackedRows<T> rows{};
  /// Empty unless they were asked for.
  Levels levels{};
};

template <class T>
struct LduFactor {
  SolvableTriangle<T> lower{};
  /// Of D.
  Buffer<T> inverses{};
  SolvableTriangle<T> upper{};
};

struct LduSettings {
  /// Incomplete LU without fill, or else one symmetric Gauss-Seidel sweep from zero.
  bool eliminates = true;
  bool with_levels = false;
};

/// A pivot that is zero, or has almost cancelled, is replaced by the row's largest entry.
template <Scalar T>
LduFactor<T> ldu_factor(const RowBlock<T>& block, LduSettings settings);
template <Scalar T>
LduFactor<T> ldu_factor(Block<const T> tile, LduSettings settings);

}  // namespace startile::detail
