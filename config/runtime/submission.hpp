// What applies to the tasks that are submitted next, beside their own arguments.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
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
  /// Keeps the tasks, instead of running them.
  TaskLoop* loop = nullptr;
  /// Is charged the tasks' time: under `account`, a literal, or else under their own names.
  TaskClock* clock = nullptr;
  const char* account = nullptr;
  /// For studies of placement: it may name the rank that runs a task, given the task's name. It must answer alike on
  /// all ranks, and only for tasks that all of them submit and that write no per-rank record. An algorithm must then
  /// leave out no task, whichever ranks own its tiles.
  std::function<std::optional<int>(std::string_view name)> choose_rank;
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

}  // namespace startile::detail
