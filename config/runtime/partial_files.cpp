#include "config/runtime/partial_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <vector>

namespace startile::detail {
namespace {

constexpr std::array ending_signals{SIGTERM, SIGINT, SIGHUP};

/// Whoever holds `list_is_busy` has the list. A handler that cannot get it leaves its signal to the holder.
std::vector<const char*> partial_paths;
std::atomic<bool> list_is_busy = false;
std::atomic<int> ending_signal = 0;
pid_t owner_of_list = 0;  // a forked child inherits the handlers

/// With system calls alone, as a handler must.
void remove_file_or_folder(const char* path) {
  if (unlink(path) == 0) return;
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  alignas(dirent64) std::array<char, 4096> entries{};
  for (ssize_t bytes = 0; (bytes = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < bytes; at += reinterpret_cast<dirent64*>(&entries[at])->d_reclen) {
      unlinkat(folder, reinterpret_cast<dirent64*>(&entries[at])->d_name, 0);
    }
  }
  close(folder);
  rmdir(path);
}

void end_by_signal(int number) {
  ending_signal = number;
  if (getpid() == owner_of_list) {
    if (list_is_busy.exchange(true)) return;
    remove_partial_files();
  }
  static_cast<void>(std::signal(number, SIG_DFL));
  kill(getpid(), number);
}

void replace_handlers(void (*from)(int), void (*to)(int)) {
  for (const int number : ending_signals) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

void change_list(const std::function<void()>& change) {
  while (list_is_busy.exchange(true)) continue;
  const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> held(&list_is_busy, [](auto* is_busy) {
    if (partial_paths.empty()) replace_handlers(end_by_signal, SIG_DFL);
    *is_busy = false;
    if (ending_signal != 0) end_by_signal(ending_signal);
  });
  owner_of_list = getpid();
  replace_handlers(SIG_DFL, end_by_signal);
  change();
}

}  // namespace

RemovedOnSignal::RemovedOnSignal(const std::function<std::string()>& create) {
  change_list([&] {
    path_ = create();
    partial_paths.push_back(path_.c_str());
  });
}

RemovedOnSignal::~RemovedOnSignal() {
  change_list([&] { std::erase(partial_paths, path_.c_str()); });
}

void remove_partial_files() { std::for_each(partial_paths.begin(), partial_paths.end(), remove_file_or_folder); }

}  // namespace startile::detail
