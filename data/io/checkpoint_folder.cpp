#include "data/io/checkpoint_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <thread>

#include "config/message.hpp"

namespace startile::detail {

CheckpointFolder::CheckpointFolder(const Communicator& ranks, std::string path)
    : ranks_(ranks), path_(std::move(path)) {
  ranks_.together([&] {
    if (ranks_.rank() == 0) open_and_lock();
  });
}

CheckpointFolder::~CheckpointFolder() {
  if (descriptor_ >= 0) close(descriptor_);
}

void CheckpointFolder::open_and_lock() {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (!error && access(path_.c_str(), R_OK | W_OK | X_OK) == 0)
    descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0)
    refuse("cannot keep checkpoints in {}: {}", path_, error ? error.message() : std::strerror(errno));
  // The ranks of a killed run take a moment to go. A file system without locks is taken on trust.
  for (int tries = 60; flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; --tries) {
    if (tries == 0) {
      close(descriptor_);
      refuse("another run is using the checkpoints in {}; wait for it, or name another folder", path_);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

std::string CheckpointFolder::file(Index number) const {
  return std::filesystem::path(path_) / fmt::format("checkpoint-{:06}.startile", number);
}

std::vector<Index> CheckpointFolder::numbers() const {
  std::vector<Index> found;
  ranks_.together([&] {
    if (ranks_.rank() != 0) return;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      const std::string name = entry.path().filename();
      Index number = 0;
      std::from_chars(name.data() + name.find('-') + 1, name.data() + name.size(), number);
      if (number > 0 && entry.path() == file(number)) found.push_back(number);
    }
  });
  std::sort(found.rbegin(), found.rend());
  return ranks_.broadcast(found);
}

void CheckpointFolder::keep_only(Index newest, Index previous) const {
  const std::vector<Index> all = numbers();
  ranks_.together([&] {
    if (ranks_.rank() != 0) return;
    if (fsync(descriptor_) != 0 && errno != EINVAL) fail("cannot sync {}: {}", path_, std::strerror(errno));
    for (const Index number : all) {
      if (number != newest && number != previous) unlink(file(number).c_str());
    }
  });
}

}  // namespace startile::detail
