#pragma once

#include <condition_variable>
#include <mutex>

#include "config/timeline/timeline.hpp"
#include "startile/config/scalar.hpp"

namespace startile::detail {

/// An amount of unfinished work, which the submitting thread can wait to shrink.
///
/// Waiting cannot deadlock: all ranks submit in one order, and a rank waits only for work that comes before its
/// place in that order, so the rank that is furthest behind always gets on.
class Window {
 public:
  void enter(Index amount) {
    const std::lock_guard lock(mutex_);
    level_ += amount;
    entered_ += amount;
  }

  /// All that has ever entered. Only the submitting thread may ask.
  [[nodiscard]] Index entered() const { return entered_; }

  /// May be called from any thread.
  void leave(Index amount) {
    const std::lock_guard lock(mutex_);
    level_ -= amount;
    if (level_ <= awaited_) drained_.notify_one();
  }

  [[nodiscard]] Index level() {
    const std::lock_guard lock(mutex_);
    return level_;
  }

  /// If the level is above `limit`, waits until it is down to `resume`.
  void throttle(Index limit, Index resume) {
    std::unique_lock lock(mutex_);
    if (level_ <= limit) return;
    const TracedWait waiting;
    awaited_ = resume;
    drained_.wait(lock, [&] { return level_ <= resume; });
    awaited_ = -1;
  }

 private:
  std::mutex mutex_;
  std::condition_variable drained_;
  Index level_ = 0;
  Index entered_ = 0;
  Index awaited_ = -1;
};

}  // namespace startile::detail
