// What goes to standard error.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "learning/training/stopwatch.hpp"
#include "learning/training/train.hpp"

namespace startile::learning {

inline void write_error(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

inline void tell(const std::string& message) { write_error("startile-learn: " + message + "\n"); }

inline void warn(const Runtime& runtime, const std::string& message) {
  if (runtime.rank() == 0) tell("warning: " + message);
}

/// On a terminal it keeps one line up to date, and erases that at the end. A log gets a line every ten seconds.
class ProgressDisplay {
 public:
  ProgressDisplay(bool is_wanted, Index epochs) : is_wanted_(is_wanted), epochs_(epochs) {}
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() {
    if (is_terminal_ && due_ > 0) write_error(erase_line);
  }

  void show(const Progress& progress) {
    const double now = watch_.seconds();
    if (!is_wanted_ || now < due_) return;
    const Index done = progress.steps - 1;
    const std::string line =
        fmt::format("epoch {} of {}, step {} of {}, loss {:.4g}, {:.1f} s", done / progress.steps_per_epoch + 1,
                    epochs_, done % progress.steps_per_epoch + 1, progress.steps_per_epoch, progress.loss.value(), now);
    write_error(is_terminal_ ? erase_line + line : line + "\n");
    due_ = now + (is_terminal_ ? 0.2 : log_interval);
  }

 private:
  static constexpr const char* erase_line = "\r\x1b[K";
  static constexpr double log_interval = 10;

  bool is_wanted_;
  Index epochs_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  double due_ = is_terminal_ ? 0 : log_interval;
  Stopwatch watch_;
};

}  // namespace startile::learning
