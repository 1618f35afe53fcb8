#include "data/io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "config/message.hpp"

namespace startile::detail {

// O_NONBLOCK: opening a pipe would otherwise wait for its writer.
InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) refuse("{}: {}", path_, std::strerror(errno));
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    refuse("{}: is {}", path_, S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(Index offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("{}: cannot read: {}", path_, std::strerror(errno));
    if (count == 0) refuse("{}: the file shrank while it was being read", path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string InputFile::read_some(Index offset, Index count) const {
  std::string bytes(std::clamp<Index>(size_ - offset, 0, count), '\0');
  read(offset, bytes);
  return bytes;
}

}  // namespace startile::detail
