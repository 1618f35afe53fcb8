#include "data/io/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "config/message.hpp"

namespace startile::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// Reads the Python literal {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }.
class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, std::string_view name) : rest_(text), name_(name) {}

  NpyHeader parse() {
    std::optional<NpyType> type;
    std::optional<bool> fortran_order;
    std::optional<std::vector<Index>> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) refuse("{}: holds records with named fields, not a plain array of numbers", name_);
        type = parse_npy_type(string(), name_);
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = tuple();
      } else {
        refuse("{}: the header has an unknown key {}", name_, quote(key));
      }
      if (!accept(",") && !rest_.starts_with('}')) malformed();
    }
    if (!type || !fortran_order || !shape) refuse("{}: the header lacks descr, fortran_order or shape", name_);
    return {*type, *fortran_order, *shape};
  }

 private:
  [[noreturn]] void malformed() const { refuse("{}: the header is malformed at {}", name_, quote(rest_)); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed();
  }

  std::string_view string() {
    const char mark = accept("\"") ? '"' : (expect("'"), '\'');
    const std::size_t end = rest_.find(mark);
    if (end == std::string_view::npos) malformed();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::vector<Index> tuple() {
    std::vector<Index> sizes;
    expect("(");
    while (!accept(")")) {
      Index size = -1;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) malformed();
      rest_.remove_prefix(end - rest_.data());
      sizes.push_back(size);
      accept("L");  // Python 2
      if (!accept(",") && !rest_.starts_with(')')) malformed();
    }
    return sizes;
  }

  std::string_view rest_;
  std::string_view name_;
};

}  // namespace

Index NpyHeader::count() const {
  Index product = 1;
  for (const Index extent : shape) product *= extent;
  return product;
}

NpyHeader parse_npy_header(std::string_view bytes, std::string_view name) {
  if (bytes.empty()) refuse("{}: the file is empty", name);
  if (bytes.starts_with("PK"))
    refuse("{}: this is a ZIP archive, not a .npy file; if NumPy wrote it, name it .npz", name);
  if (bytes.starts_with('\x80'))
    refuse("{}: this is a Python pickle, which is never read; save it with numpy.save", name);
  if (!magic.starts_with(bytes.substr(0, magic.size())))
    refuse("{}: not a .npy file: it lacks NumPy's signature", name);
  if (bytes.size() < 12) refuse("{}: truncated in its header", name);
  const auto byte = [&](std::size_t at) { return Index{static_cast<unsigned char>(bytes[at])}; };
  if (byte(6) < 1 || byte(6) > 3 || byte(7) != 0) refuse("{}: .npy version {}.{} is unknown", name, byte(6), byte(7));

  const Index start = byte(6) == 1 ? 10 : 12;
  Index length = 0;
  for (Index at = start - 1; at >= 8; --at) length = length * 256 + byte(at);
  if (start + length > longest_npy_header) {
    refuse("{}: the header declares {} bytes, and the limit is {}", name, length, longest_npy_header);
  }
  if (start + length > static_cast<Index>(bytes.size())) refuse("{}: truncated in its header", name);

  NpyHeader header = DictionaryParser(bytes.substr(start, length), name).parse();
  header.size = start + length;
  double total = header.type.size;
  for (const Index extent : header.shape) total *= static_cast<double>(std::max<Index>(extent, 1));
  if (total > 0x1p62) refuse("{}: the header declares more values than a file can hold", name);
  return header;
}

std::string format_npy_header(const NpyType& type, const std::vector<Index>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const Index extent : shape) sizes.push_back(std::to_string(extent));
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", format_npy_type(type),
                                 format_list(sizes), shape.size() == 1 ? "," : "");
  constexpr std::size_t prefix = 10;
  constexpr std::size_t alignment = 64;
  text.resize(ceil_div(prefix + text.size() + 1, alignment) * alignment - prefix - 1, ' ');
  text += '\n';
  return std::string(magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

}  // namespace startile::detail
