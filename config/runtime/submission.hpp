// What applies to the tasks that are submitted next, beside their own arguments.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace startile::detail {

class TaskClock;
class TaskLoop;

/// A Context has one. Algorithms change it through ScopedValue.
struct Submission {
  /// Tasks go before ready ones of a lower priority.
  int priority = 0;
  /// Tasks do nothing if this is set by the time they start.
  std::shared_ptr<const std::atomic<bool>> needless;
  /// The tasks are so brief that the submitting thread should run them itself, where the Context allows that.
  bool is_brief = false;
  /// Keeps the tasks, instead of running them.
  TaskLoop* loop = nullptr;
  /// Is charged the tasks' time: under `account`, a literal, or else under their own names.
  TaskClock* clock = nullptr;
  const char* account = nullptr;
};

/// Gives a variable another value while this object lives.
template <class Value>
class ScopedValue {
 public:
  ScopedValue(Value& variable, std::type_identity_t<Value> value)
      : variable_(variable), outer_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = std::move(outer_); }

 private:
  Value& variable_;
  Value outer_;
};

/// Held round a user's operator or callback. What that submits is never skipped, and is not taken to be brief.
class UsersTasks {
 public:
  explicit UsersTasks(Submission& submission)
      : needless_(submission.needless, nullptr), is_brief_(submission.is_brief, false) {}

 private:
  ScopedValue<std::shared_ptr<const std::atomic<bool>>> needless_;
  ScopedValue<bool> is_brief_;
};

}  // namespace startile::detail
