// The lines of a text file that may be gzipped or in UTF-16, with any line ends.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "data/io/input_file.hpp"

namespace startile::detail {

inline constexpr std::size_t nowhere = std::string_view::npos;

/// A text file, and how far a reader trusts it.
struct TextFile {
  std::string path;
  Index longest_line = 0;
  /// How far a compressed file may expand, and what sets that limit.
  Index most_bytes = std::numeric_limits<Index>::max();
  std::string limit_reason{};
  /// What one worker parses at a time.
  Index piece_bytes = Index{1} << 18U;
};

/// Offsets count bytes of the decoded text.
class TextInput {
 public:
  struct Piece {
    /// Lines that end in '\n', but for the file's last. A line beyond the limit is cut short, somewhere past it.
    std::string_view text;
    Index offset = 0;
    /// No line starts after these.
    bool is_last = false;
  };

  explicit TextInput(const TextFile& file);

  /// A stream must be asked for ascending ranges, by one thread at a time. Any other input may be asked in any way.
  [[nodiscard]] bool is_stream() const { return static_cast<bool>(stream_); }
  /// No more text than this can come.
  [[nodiscard]] double largest_size() const;

  /// The lines that start in [begin, end), kept in `buffer`.
  Piece lines(Index begin, Index end, std::string& buffer);

 private:
  /// Makes `buffer` the text from `offset` on, of which it has the first `have` bytes. Returns its new length.
  Index fetch(Index offset, Index have, Index count, std::string& buffer);

  const TextFile& limits_;
  InputFile file_;
  std::function<std::string()> stream_;  // the next bytes; none at the end
  std::string window_;
  Index window_start_ = 0;
};

}  // namespace startile::detail
