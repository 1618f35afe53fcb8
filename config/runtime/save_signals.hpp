// The signals with which a batch system announces a time limit.
#pragma once

#include <csignal>

namespace startile::detail {

/// While it lives, a signal only leaves a note.
class NotedSignal {
 public:
  explicit NotedSignal(int number);
  NotedSignal(const NotedSignal&) = delete;
  NotedSignal& operator=(const NotedSignal&) = delete;
  ~NotedSignal();

  /// Whether it came since the last call.
  [[nodiscard]] bool take() const;

 private:
  int number_;
  struct sigaction before_ {};
};

}  // namespace startile::detail
