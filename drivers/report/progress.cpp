#include "drivers/report/progress.hpp"

#include <unistd.h>

#include <chrono>
#include <iostream>

#include "config/message.hpp"

namespace startile::detail {

ProgressLine::ProgressLine(bool wanted, std::function<std::string()> describe) {
  if (wanted && isatty(STDERR_FILENO) != 0)
    thread_ = std::thread([this, describe = std::move(describe)] { show(describe); });
}

ProgressLine::~ProgressLine() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void ProgressLine::show(const std::function<std::string()>& describe) {
  constexpr auto erase_line = "\r\x1b[K";
  const auto start = std::chrono::steady_clock::now();
  bool shown = false;
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, std::chrono::milliseconds(200), [this] { return done_; })) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cerr << fmt::format("{}{}, {:.1f} s", erase_line, describe(), elapsed.count());
    shown = true;
  }
  if (shown) std::cerr << erase_line;
}

}  // namespace startile::detail
