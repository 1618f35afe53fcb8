// Parsing text line by line: its head on one thread, and its body on all ranks and workers.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "config/message.hpp"
#include "config/runtime/worker_pool.hpp"
#include "data/io/text_input.hpp"

namespace startile::detail {

/// What is wrong with the line being parsed. The scan adds the file and the line's number.
class LineError : public InputError {
 public:
  using InputError::InputError;
};

template <class... Args>
[[noreturn]] void refuse_line(fmt::format_string<Args...> format, Args&&... args) {
  throw LineError(fmt::format(format, std::forward<Args>(args)...));
}

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

inline void skip_blanks(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
}

/// The lines of a piece, one after another.
class Lines {
 public:
  Lines(std::string_view text, Index longest) : rest_(text), longest_(longest) {}

  bool next(std::string_view& line) {
    if (rest_.empty()) return false;
    ++count_;
    line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    if (std::ssize(line) > longest_) {
      refuse_line("the line is longer than the limit of {}", format_bytes(static_cast<double>(longest_)));
    }
    return true;
  }

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index bytes_left() const { return std::ssize(rest_); }

 private:
  std::string_view rest_;
  Index longest_;
  Index count_ = 0;
};

/// Where a line starts.
struct TextPlace {
  Index offset = 0;
  Index line = 1;
};

/// The most text that may stand before a file's first value.
inline constexpr Index longest_head = Index{16} << 20U;

/// Calls visit(line, its place) from the first line on, until that returns false. Returns the place after that line.
/// Throws InputError for a file that is not text.
TextPlace scan_head(const TextFile& file, const std::function<bool(std::string_view, TextPlace)>& visit);

/// Parses a file in rounds. In each, every rank takes the next few pieces, and its workers parse them.
class TextScan {
 public:
  /// Returns how many records it found. `piece` is below pieces(), and no two calls at a time have the same.
  using Parse = std::function<Index(int piece, Lines& lines)>;

  /// Collective.
  TextScan(const WorkerPool& pool, const TextFile& file, TextPlace start);

  /// How many pieces a rank has in a round.
  [[nodiscard]] int pieces() const { return static_cast<int>(records_before_.size()); }

  /// How much text all ranks take in a round.
  [[nodiscard]] Index round_bytes() const { return file_.piece_bytes * pieces() * pool_.ranks().size(); }

  /// Collective. Parses a round, or returns false if the last one is done. Throws the file's first error.
  bool next(const Parse& parse);

  [[nodiscard]] bool at_end() const { return at_end_; }
  /// Records before one of this round's pieces.
  [[nodiscard]] Index records_before(Index piece) const { return records_before_[piece]; }
  /// Records so far, and the number of the last line, over all ranks.
  [[nodiscard]] Index records() const { return records_; }
  [[nodiscard]] Index last_line() const { return place_.line - 1; }

 private:
  const WorkerPool& pool_;
  const TextFile& file_;
  std::optional<TextInput> input_;
  std::vector<std::string> buffers_;
  std::vector<Index> records_before_;
  TextPlace place_;
  Index records_ = 0;
  bool at_end_ = false;
};

}  // namespace startile::detail
