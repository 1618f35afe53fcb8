#pragma once

#include <functional>
#include <string>

namespace startile::detail {

/// While it lives, SIGTERM, SIGINT and SIGHUP remove a half-written file before they end the process as usual.
/// A signal that the program handles or ignores is left alone. A folder goes with the files in it.
class RemovedOnSignal {
 public:
  /// `create` makes the file and returns its absolute path. A signal that comes meanwhile waits for it.
  explicit RemovedOnSignal(const std::function<std::string()>& create);
  RemovedOnSignal(const RemovedOnSignal&) = delete;
  RemovedOnSignal& operator=(const RemovedOnSignal&) = delete;
  ~RemovedOnSignal();

 private:
  std::string path_;
};

/// Removes all those files now, for a process that is about to end without unwinding.
void remove_partial_files();

}  // namespace startile::detail
