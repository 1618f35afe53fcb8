#include "tasks/dense/sweep_monitor.hpp"

#include <algorithm>
#include <numeric>

#include "config/message.hpp"

namespace startile::detail {

SweepMonitor::SweepMonitor(Sweep::Shape shape, TileStore& a, CheckpointStore* checkpoint, const std::string& level,
                           SweepProgress& progress)
    : by_columns_(shape == Sweep::columns),
      context_(a.context()),
      checkpoint_(checkpoint),
      progress_(progress),
      scope_(checkpoint, level) {
  const Index count = a.cols().count();
  const Index triangle = count * (count + 1) / 2;
  operations_ = static_cast<double>(std::max<Index>(1, by_columns_ ? triangle : triangle * (count + 2) / 3));
  if (checkpoint == nullptr && !by_columns_) return;
  done_.resize(by_columns_ ? count : triangle);
  if (checkpoint == nullptr) return;
  scope_.keep("done", done_);
  if (std::ssize(done_) != (by_columns_ ? count : triangle)) refuse("the checkpoint does not fit this run's tiles");
  scope_.keep_tiles("a", a, [this](Index i, Index j) { return (by_columns_ || i >= j) && done(i, j) > 0; });
  submitted_ = std::accumulate(done_.begin(), done_.end(), Index{0});
  progress.resumed_part = static_cast<double>(submitted_) / operations_;
  Index& steps = checkpoint->resumed_from;
  while (steps < count && done(count - 1, steps) > steps) ++steps;
}

void SweepMonitor::keep_with_panels(const std::string& name, TileStore& tiles,
                                    std::function<Index(Index, Index)> panel) {
  scope_.keep_tiles(name, tiles, [this, panel = std::move(panel)](Index i, Index j) {
    const Index k = panel(i, j);
    return k >= 0 && done(k, k) > k;
  });
}

std::function<void(Index)> SweepMonitor::failure_handler() const {
  return [first = first_failure_](Index row) {
    for (Index known = *first; row < known && !first->compare_exchange_weak(known, row);) continue;
  };
}

bool SweepMonitor::takes(Index k, Index i, Index j) {
  if (by_columns_) return done(i, j) <= k;
  if (counts_tiles() && std::exchange(done(i, j), std::max<Index>(done(i, j), k + 1)) > k) return false;
  ++submitted_;
  return true;
}

// It keeps submission within a few steps of the workers, so that a failure or a signal is heard of soon.
bool SweepMonitor::end_step(Index k, TileRange cols) {
  for (Index j = std::max(k, cols.begin); by_columns_ && j < cols.end; ++j) {
    if (done(k, j) == k) ++done(k, j), ++submitted_;
  }
  if (progress_.hear) progress_.hear(static_cast<double>(submitted_) / operations_);
  Window& pending = context_.pending();
  const Index recent = pending.entered() - step_starts_.front();
  pending.throttle(recent, recent);
  std::shift_left(step_starts_.begin(), step_starts_.end(), 1);
  step_starts_.back() = pending.entered();
  const bool lost = context_.scratch() != nullptr && context_.scratch()->has_failed();
  if (context_.world().patient_max(*first_failure_ != no_failure || lost ? 1 : 0) != 0) return false;
  return submitted_ == saved_ || save_if_due();
}

bool SweepMonitor::save_if_due() {
  if (checkpoint_ == nullptr || !checkpoint_->is_due()) return true;
  if (first_failure()) return false;
  checkpoint_->save();
  saved_ = submitted_;
  return true;
}

std::optional<Index> SweepMonitor::first_failure() {
  context_.wait();
  const Index first = context_.world().min(first_failure_->load());
  return first != no_failure ? std::optional(first) : std::nullopt;
}

std::optional<Index> SweepMonitor::finish() {
  const std::optional<Index> failure = first_failure();
  if (!failure) save_if_due();  // a signal may have come during the last steps
  return failure;
}

}  // namespace startile::detail
