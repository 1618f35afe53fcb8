#pragma once

#include <span>
#include <string>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// A regular file, open for reading from any thread.
class InputFile {
 public:
  /// Throws InputError if it cannot be opened.
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Index size() const { return size_; }

  /// Fills `bytes`, or throws.
  void read(Index offset, std::span<char> bytes) const;
  /// Up to `count` bytes; fewer at the end of the file.
  [[nodiscard]] std::string read_some(Index offset, Index count) const;

 private:
  std::string path_;
  int descriptor_;
  Index size_ = 0;
};

}  // namespace startile::detail
