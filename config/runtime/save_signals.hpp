// The signals with which a batch system announces a time limit.
#pragma once

#include <csignal>

#include "startile/config/error.hpp"

namespace startile::detail {

/// Ends a run that was told to stop, once it has saved its progress.
class Stopped : public Error {
 public:
  using Error::Error;
};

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
