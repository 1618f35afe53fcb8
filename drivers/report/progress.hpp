#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace startile::detail {

/// While it lives, keeps one line on standard error up to date, if that is a terminal. It erases the line at the end.
class ProgressLine {
 public:
  /// `describe` runs on another thread.
  ProgressLine(bool wanted, std::function<std::string()> describe);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  void show(const std::function<std::string()>& describe);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool done_ = false;
  std::thread thread_;
};

}  // namespace startile::detail
