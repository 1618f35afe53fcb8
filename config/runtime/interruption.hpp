#pragma once

#include <atomic>

namespace startile::detail {

/// Cuts a rank's work short. Tasks that begin during it do nothing, so the host must call check() before it believes
/// what a task has left.
class Interruption {
 public:
  /// Any thread may call these two.
  void begin() { is_on_ = true; }
  [[nodiscard]] bool is_on() const { return is_on_; }

  /// Waits for the tasks, so that none runs on what a dropped one has left.
  void end();
  /// During an interruption, waits for the tasks and throws Stopped. It does neither on a worker, or while an exception
  /// is on its way.
  void check() const;

 private:
  std::atomic<bool> is_on_ = false;
};

}  // namespace startile::detail
