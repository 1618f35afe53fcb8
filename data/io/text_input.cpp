#include "data/io/text_input.hpp"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "config/message.hpp"

namespace startile::detail {
namespace {

using Stream = std::function<std::string()>;

constexpr unsigned stream_step = 1U << 17U;

/// zlib passes a file that is not compressed through as it is.
Stream inflated(const std::string& path) {
  const std::shared_ptr<gzFile_s> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail("{}: cannot open", path);
  gzbuffer(file.get(), stream_step / 2);
  return [file, path] {
    std::string bytes(stream_step, '\0');
    bytes.resize(std::max(0, gzread(file.get(), bytes.data(), stream_step)));
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (status == Z_ERRNO || status == Z_MEM_ERROR) fail("{}: cannot read", path);
    if (status != Z_OK) refuse("{}: the compressed data is {}", path, status == Z_BUF_ERROR ? "truncated" : "damaged");
    return bytes;
  };
}

Stream from_utf16(Stream source, const std::string& path) {
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) fail("{}: this system cannot convert UTF-16", path);
  const std::shared_ptr<void> converter(opened, iconv_close);
  return [source = std::move(source), converter, path, pending = std::string()]() mutable {
    for (;;) {
      const std::string more = source();
      pending += more;
      std::string text(2 * pending.size(), '\0');
      char* in = pending.data();
      char* out = text.data();
      std::size_t in_left = pending.size();
      std::size_t out_left = text.size();
      const bool stopped = iconv(converter.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
      if (stopped && (errno != EINVAL || more.empty())) refuse("{}: its UTF-16 text is damaged", path);
      pending.erase(0, pending.size() - in_left);
      text.resize(text.size() - out_left);
      if (!text.empty() || more.empty()) return text;
    }
  };
}

/// The place after the first line end at or after `from`, if it is certain.
std::size_t after_line_end(std::string_view text, std::size_t from) {
  const auto* end = std::find_if(text.begin() + std::min(from, text.size()), text.end(),
                                 [](char c) { return c == '\n' || c == '\r'; });
  if (end == text.end() || (*end == '\r' && end + 1 == text.end())) return nowhere;
  return end - text.begin() + (*end == '\r' && end[1] == '\n' ? 2 : 1);
}

/// Every byte keeps its place, so offsets stay true.
void unify_line_ends(std::span<char> text) {
  const std::string_view view(text.data(), text.size());
  for (std::size_t at = view.find('\r'); at != nowhere; at = view.find('\r', at)) {
    text[at] = view.substr(at).starts_with("\r\n") ? ' ' : '\n';
  }
}

}  // namespace

TextInput::TextInput(const TextFile& file) : limits_(file), file_(file.path) {
  std::string head = file_.read_some(0, 2);
  if (head == "\x1f\x8b") {
    head = inflated(file.path)().substr(0, 2);
    stream_ = inflated(file.path);
  }
  if (head == "\xff\xfe" || head == "\xfe\xff") stream_ = from_utf16(inflated(file.path), file.path);
}

double TextInput::largest_size() const {
  constexpr double most_expansion = 1032 * 1.5;  // by deflate, then from UTF-16
  return static_cast<double>(file_.size()) * (is_stream() ? most_expansion : 1);
}

Index TextInput::fetch(Index offset, Index have, Index count, std::string& buffer) {
  while (is_stream() && window_start_ + std::ssize(window_) < offset + count) {
    const Index passed = std::clamp<Index>(offset - window_start_, 0, std::ssize(window_));
    window_.erase(0, passed);
    window_start_ += passed;
    const std::string more = stream_();
    if (more.empty()) break;
    window_ += more;
    if (window_start_ + std::ssize(window_) > limits_.most_bytes) {
      refuse("{}: expands to more than {}, {}", limits_.path, format_bytes(static_cast<double>(limits_.most_bytes)),
             limits_.limit_reason);
    }
  }
  const Index size = is_stream() ? window_start_ + std::ssize(window_) : file_.size();
  count = std::clamp(size - offset, have, count);
  if (std::ssize(buffer) < count) buffer.resize(count);
  if (!is_stream()) {
    file_.read(offset + have, std::span(buffer.data() + have, count - have));
  } else if (count > have) {
    window_.copy(&buffer[have], count - have, offset + have - window_start_);
  }
  return count;
}

TextInput::Piece TextInput::lines(Index begin, Index end, std::string& buffer) {
  const Index offset = std::max<Index>(begin - 1, 0);  // the byte before says whether a line starts at `begin`
  const Index range = end - offset;
  Index ahead = 256;
  Index length = fetch(offset, 0, range + ahead, buffer);
  const bool is_last = length <= range;
  const auto text = [&] { return std::string_view(buffer.data(), length); };
  const std::size_t first = begin == 0 ? 0 : after_line_end(text(), 0);
  if (first >= static_cast<std::size_t>(range)) return {{}, end, is_last};

  std::size_t last = after_line_end(text(), range - 1);
  while (last == nowhere && length == range + ahead && ahead <= limits_.longest_line + 2) {
    ahead *= 2;
    length = fetch(offset, length, range + ahead, buffer);
    last = after_line_end(text(), range - 1);
  }
  if (last != nowhere) length = static_cast<Index>(last);
  if (begin == 0 && text().starts_with("\xef\xbb\xbf")) std::fill_n(buffer.begin(), 3, ' ');
  unify_line_ends(std::span(buffer.data(), length).subspan(first));
  return {text().substr(first), offset + static_cast<Index>(first), is_last};
}

}  // namespace startile::detail
