// A tile takes its updates in the order of k, and then its panel task. So any order of the blocks gives the same bits.
#include "tasks/dense/sweep.hpp"

#include <algorithm>

#include "tasks/dense/pruning.hpp"
#include "tasks/dense/sweep_monitor.hpp"

namespace startile::detail {
namespace {

// The next panel goes before the rest of an update, so that it is ready and sent when that ends.
constexpr int next_panel_priority = 1;
constexpr int panel_priority = 2;

bool is_own(const TileId& tile) { return tile.store->is_local(tile.i, tile.j); }
void drop_copies(const TileId& tile) { tile.store->drop_copies(tile.i, tile.j); }

}  // namespace

Sweep::Sweep(Shape shape, Result result, Axis inner, Factor left, Factor right, SweepMonitor* monitor)
    : shape_(shape),
      result_(result.tiles),
      is_turned_(result.is_turned),
      inner_(std::move(inner)),
      left_(std::move(left)),
      right_(std::move(right)),
      monitor_(monitor) {}

// Right-looking within a block, and left-looking from block to block.
void Sweep::run(const std::function<void(Index)>& step) {
  result_.drop_copies();
  Blocks blocks = shape_ == columns ? column_blocks_of(result_, passing_) : blocks_of(result_, inner_.longest());
  if (is_turned_) std::swap(blocks.rows, blocks.cols);
  if (shape_ == backward) std::ranges::reverse(blocks.rows);
  is_whole_ = blocks.is_whole();
  TracedIteration iteration;
  for (const TileRange& cols : blocks.cols) {
    for (const TileRange& rows : blocks.rows) {
      std::tie(rows_, cols_) = std::pair{rows, cols};
      if (is_triangle() && rows.end <= cols.begin) continue;
      if (!run_block(step, iteration)) return result_.drop_copies();
      if (!is_whole_ && result_.context().has_lost_tiles()) result_.context().wait();
    }
  }
  result_.drop_copies();
}

Index Sweep::steps_of_block() const {
  if (is_factorisation()) return std::min(rows_.end, cols_.end);
  return shape_ == forward ? rows_.end : inner_.count() - (shape_ == backward ? rows_.begin : 0);
}

bool Sweep::run_block(const std::function<void(Index)>& step, TracedIteration& iteration) {
  const Index steps = steps_of_block();
  // Dropping waits for the last use. Where there is room it lags, so that the next panel is on its way by then.
  const Index lag = is_factorisation() && is_whole_ ? 1 : 0;
  for (Index count = 0; count < steps; ++count, iteration.next()) {
    k_ = shape_ == backward ? inner_.count() - 1 - count : count;
    step(k_);
    if (k_ >= lag) drop_factors(k_ - lag);
    if (monitor_ != nullptr && !monitor_->end_step(k_, cols_)) return false;
  }
  return true;
}

void Sweep::panel(const TileTask& task) {
  if (shape_ == lower_triangle) {
    for (Index i = std::max(k_, rows_.begin); k_ >= cols_.begin && i < rows_.end; ++i)
      submit(task, i, k_, panel_priority);
  } else if (shape_ == columns) {
    if (k_ >= cols_.begin) submit(task, k_, k_, panel_priority);
  } else if (k_ >= rows_.begin && k_ < rows_.end) {
    for (Index j = cols_.begin; j < cols_.end; ++j) submit(task, k_, j, panel_priority);
  }
}

void Sweep::each_column(const TileTask& task) {
  for (Index j = std::max(cols_.begin, k_ + 1); j < cols_.end; ++j)
    submit(task, k_, j, j == k_ + 1 ? next_panel_priority : 0);
}

void Sweep::update(const TileTask& task, bool prunes) {
  const TileRange rows{shape_ == forward || shape_ == columns ? std::max(rows_.begin, k_ + 1) : rows_.begin,
                       shape_ == backward ? std::min(rows_.end, k_) : rows_.end};
  const Index first_col = is_factorisation() ? std::max(cols_.begin, k_ + 1) : cols_.begin;
  const Index next_row = shape_ == forward ? k_ + 1 : shape_ == backward ? k_ - 1 : -1;
  // A checkpoint needs every tile's count on every rank, so nothing is left out then.
  PrunedStep tasks(
      result_, is_turned_, rows, first_col, [&](Index i) { return is_own(left_(i, k_)); },
      prunes && (monitor_ == nullptr || !monitor_->counts_tiles()));
  // A block of whole columns leaves no room for a column of the left factor, so that passes by tile after tile.
  const bool goes_by_rows = shape_ == columns && !is_whole_;
  std::vector<std::pair<Index, Index>> waiting;
  const auto submit_update = [&](Index i, Index j) {
    submit(task, i, j, i == next_row || (is_factorisation() && j == k_ + 1) ? next_panel_priority : 0);
  };
  for (Index j = first_col; j < cols_.end; ++j) {
    const TileId right = right_(k_, j);
    const Index top = is_triangle() ? std::max(j, rows.begin) : rows.begin;
    const std::vector<Index>& concerned = tasks.rows_in(j, is_own(right), top);
    if (monitor_ != nullptr) monitor_->pass_over(std::max<Index>(rows.end - top, 0) - std::ssize(concerned));
    for (const Index i : concerned) goes_by_rows ? void(waiting.emplace_back(i, j)) : submit_update(i, j);
    if (right.store != left_(k_, k_).store) drop_copies(right);  // or it may still be needed on the left
  }
  std::ranges::sort(waiting);
  for (const auto& [i, j] : waiting) submit_update(i, j);
}

void Sweep::submit(const TileTask& task, Index i, Index j, int priority) {
  if (monitor_ != nullptr && !monitor_->takes(k_, i, j)) return;
  int& current = result_.context().submission().priority;
  const ScopedValue raised(current, std::max(current, priority));
  task(i, j);
}

void Sweep::drop_factors(Index k) const {
  if (shape_ != product && shape_ != lower_product) drop_copies(left_(k, k));
  for (Index i = rows_.begin; i < rows_.end; ++i) drop_copies(left_(i, k));
  for (Index j = cols_.begin; j < cols_.end; ++j) drop_copies(right_(k, j));
}

}  // namespace startile::detail
