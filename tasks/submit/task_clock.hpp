#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string_view>

#include "config/runtime/submission.hpp"

namespace startile::detail {

/// Shares out this rank's wall time among the tasks that are submitted while it lives. Each is charged the time since
/// the one that ended before it, so the shares add up to the whole, and waiting counts for the task that waited.
/// It must outlast those tasks.
class TaskClock {
 public:
  explicit TaskClock(Submission& submission) : in_use_(submission.clock, this) {}

  /// What a task settles when it ends.
  struct Bill {
    TaskClock* clock = nullptr;
    const char* account = nullptr;

    void settle() const {
      if (clock == nullptr) return;
      const std::lock_guard lock(clock->mutex_);
      const auto now = std::chrono::steady_clock::now();
      clock->seconds_[account] += std::chrono::duration<double>(now - clock->last_).count();
      clock->last_ = now;
    }
  };

  /// By account, once the tasks have ended.
  [[nodiscard]] const std::map<std::string_view, double>& seconds() const { return seconds_; }

 private:
  ScopedValue<TaskClock*> in_use_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::map<std::string_view, double> seconds_;
};

}  // namespace startile::detail
