#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string_view>

namespace startile::detail {

/// Shares out this rank's wall time among the tasks that are submitted while it lives. Each is charged the time since
/// the one that ended before it, so the shares add up to the whole, and waiting counts for the task that waited.
/// It must outlast those tasks.
class TaskClock {
 public:
  TaskClock() { current_ = this; }
  TaskClock(const TaskClock&) = delete;
  TaskClock& operator=(const TaskClock&) = delete;
  ~TaskClock() { current_ = nullptr; }

  /// Tasks submitted while this object lives are charged to `name`, a literal, instead of to their own names.
  class Account {
   public:
    explicit Account(const char* name) : outer_(account_) { account_ = name; }
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { account_ = outer_; }

   private:
    const char* outer_;
  };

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

  static Bill bill_for(const char* task) { return {current_, account_ != nullptr ? account_ : task}; }

  /// By account, once the tasks have ended.
  [[nodiscard]] const std::map<std::string_view, double>& seconds() const { return seconds_; }

 private:
  static inline TaskClock* current_ = nullptr;
  static inline const char* account_ = nullptr;

  std::mutex mutex_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::map<std::string_view, double> seconds_;
};

}  // namespace startile::detail
