#pragma once

#include <fmt/format.h>

#include <string>

#include "data/io/output_file.hpp"

namespace startile::detail {

/// A text file that this rank writes alone, from front to back. It appears whole, at commit(), or not at all.
class WholeFile {
 public:
  explicit WholeFile(const std::string& path) : file_(alone_, path) {}

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(fmt::appender(text_), format, std::forward<Args>(args)...);
    if (text_.size() > std::size_t{1} << 20U) flush();
  }

  void commit() {
    flush();
    file_.commit();
  }

 private:
  void flush() {
    file_.write(written_, {text_.data(), text_.size()});
    written_ += std::ssize(text_);
    text_.clear();
  }

  Communicator alone_{MPI_COMM_SELF};
  OutputFile file_;
  fmt::memory_buffer text_;
  Index written_ = 0;
};

}  // namespace startile::detail
