#include "tasks/dense/pruning.hpp"

#include <algorithm>

namespace startile::detail {

PrunedStep::PrunedStep(const TileStore& c, bool is_turned, TileRange rows, Index first_col,
                       const std::function<bool(Index)>& owns_left, bool prunes)
    : grid_(prunes ? c.tiling().grid : Grid()), end_(rows.end), first_col_(first_col) {
  if (grid_.rows == 0) return;
  std::tie(own_rows_, own_cols_) = c.tiling().lines_of(c.context().rank());
  if (is_turned) std::swap(own_rows_, own_cols_), std::swap(grid_.rows, grid_.cols);
  for (Index i = rows.begin; i < rows.end; ++i) {
    if (owns_left(i)) fed_rows_.push_back(i);
  }
}

const std::vector<Index>& PrunedStep::rows_in(Index col, bool owns_right, Index top) {
  rows_.clear();
  if (col >= own_cols_.first && (col - own_cols_.first) % own_cols_.step == 0) {
    const Index passed = ceil_div(std::max<Index>(top - own_rows_.first, 0), own_rows_.step);
    for (Index i = own_rows_.first + passed * own_rows_.step; i < end_; i += own_rows_.step) rows_.push_back(i);
  }
  for (Index i = top; owns_right && i < std::min(end_, top + grid_.rows); ++i) rows_.push_back(i);
  if (col < first_col_ + grid_.cols)
    rows_.insert(rows_.end(), std::ranges::lower_bound(fed_rows_, top), fed_rows_.end());
  std::sort(rows_.begin(), rows_.end());
  rows_.erase(std::unique(rows_.begin(), rows_.end()), rows_.end());
  return rows_;
}

}  // namespace startile::detail
