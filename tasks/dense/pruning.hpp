#pragma once

#include "tasks/dense/blocking.hpp"

namespace startile::detail {

/// Of the tasks C(i, j) += left(i) right(j) in one step, those that concern this rank: the ones that it runs, and for
/// each factor that it owns, the first on each rank that needs it. The transfers keep their order, as the tasks that
/// are left out add none. No other rank may hold a copy of a tile of C, and the copies of a factor must stay until its
/// last use in the step.
class PrunedStep {
 public:
  /// With `prunes` false, or if C is not block-cyclic, every task concerns every rank. C is the transpose
  /// of `c` if that `is_turned`.
  PrunedStep(const TileStore& c, bool is_turned, TileRange rows, Index first_col,
             const std::function<bool(Index)>& owns_left, bool prunes = true);

  /// The rows from `top` on, ascending. They last until the next call.
  const std::vector<Index>& rows_in(Index col, bool owns_right, Index top);

 private:
  Grid grid_;
  Tiling::Lines own_rows_;
  Tiling::Lines own_cols_;
  Index end_;
  Index first_col_;
  std::vector<Index> fed_rows_;
  std::vector<Index> rows_;
};

}  // namespace startile::detail
