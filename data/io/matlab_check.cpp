// After a header of 128 bytes, a file is a series of elements: a type, a size, and data padded to 8 bytes. An array is
// an element that holds elements: flags, dimensions, a name, and then values or further arrays. Each variable is an
// array, perhaps deflated within one more element.
#include "data/io/matlab_check.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "config/message.hpp"

namespace startile::detail {
namespace {

constexpr Index mat_header_bytes = 128;
constexpr Index mat_array_type = 14;
constexpr Index mat_deflated_type = 15;

[[noreturn]] void refuse_mat(const InputFile& file, std::string_view cause) {
  refuse("{}: truncated or damaged: {}", file.path(), cause);
}

/// The bytes of one variable, from front to back.
class VariableBytes {
 public:
  VariableBytes(const InputFile& file, Index begin, Index end, bool deflated) : file_(file), offset_(begin), end_(end) {
    if (!deflated) return;
    zlib_.reset(new z_stream{});
    if (inflateInit(zlib_.get()) != Z_OK) throw std::bad_alloc();
  }

  [[nodiscard]] Index position() const { return position_; }

  void read(std::span<char> bytes) {
    if (fetch(bytes) < std::ssize(bytes)) refuse_mat(file_, "a variable ends early");
  }

  void skip(Index count) {
    if (!zlib_ && count <= end_ - offset_) {
      offset_ += count;
      position_ += count;
      return;
    }
    for (; count > 0; count -= step) read(std::span(skipped_).first(std::min(count, step)));
  }

  /// Inflates to the end, where the checksum is compared. MATLAB has been known to leave that out.
  void finish(Index declared_end) {
    while (zlib_ && fetch(skipped_) > 0) {
      if (position_ >= declared_end + 8) refuse_mat(file_, "a variable is longer than declared");
    }
  }

 private:
  static constexpr Index step = Index{1} << 16U;

  Index fetch(std::span<char> bytes) {
    const Index count = zlib_ ? inflate_into(bytes) : std::min(std::ssize(bytes), end_ - offset_);
    if (!zlib_) file_.read(std::exchange(offset_, offset_ + count), bytes.first(count));
    position_ += count;
    return count;
  }

  Index inflate_into(std::span<char> bytes) {
    zlib_->next_out = reinterpret_cast<Bytef*>(bytes.data());
    zlib_->avail_out = bytes.size();
    for (int status = Z_OK; status == Z_OK && zlib_->avail_out > 0;) {
      if (zlib_->avail_in == 0) {
        input_ = file_.read_some(offset_, std::min(step, end_ - offset_));
        offset_ += std::ssize(input_);
        zlib_->next_in = reinterpret_cast<Bytef*>(input_.data());
        zlib_->avail_in = input_.size();
      }
      status = inflate(zlib_.get(), Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        refuse_mat(file_, "its compressed data fails its check");
    }
    return std::ssize(bytes) - zlib_->avail_out;
  }

  const InputFile& file_;
  Index offset_;
  Index end_;
  Index position_ = 0;
  std::unique_ptr<z_stream, void (*)(z_stream*)> zlib_{nullptr, [](z_stream* zlib) {
                                                         inflateEnd(zlib);
                                                         delete zlib;
                                                       }};
  std::string input_;
  std::vector<char> skipped_ = std::vector<char>(step);
};

Index mat_word(std::string_view bytes, bool big_endian) {
  Index word = 0;
  for (int k = 0; k < 4; ++k) word = 256 * word + static_cast<unsigned char>(bytes[big_endian ? k : 3 - k]);
  return word;
}

/// Goes through one variable. Each `end` is the position where the array being checked ends.
class VariableCheck {
 public:
  VariableCheck(const InputFile& file, VariableBytes& bytes, bool big_endian)
      : file_(file), bytes_(bytes), big_endian_(big_endian) {}

  /// Returns where the array ends, which may be further than it was read.
  Index array(Index outer_end, int depth) {
    require(depth < 64, "its arrays are nested too deeply");
    const Index type = word();
    const Index size = word();
    const Index end = bytes_.position() + size;
    require(type == mat_array_type && end <= outer_end, "an array is not where one belongs");
    if (size == 0) return end;

    const std::vector<Index> flags = words(end, uint32);
    require(flags.size() == 2, "an array has no flags");
    const Index kind = flags[0] % 256;
    const int value_parts = flags[0] / 0x800 % 2 == 1 ? 2 : 1;
    require(kind <= newest_object, "an array is of no known class");
    if (kind >= opaque || kind == object || kind == 0) return end;  // matio does not look inside

    const std::vector<Index> sizes = words(end, int32);
    require(sizes.size() >= 2, "an array has no dimensions");
    double count = 1;
    for (const Index length : sizes) count = std::min(0x1p62, count * static_cast<double>(length));
    require(*std::max_element(sizes.begin(), sizes.end()) <= INT32_MAX, "an array has a negative size");
    require(element(end).type == int8, "an array's name is malformed");

    if (kind == cell || kind == structure || kind == function) {
      if (kind == structure) count *= static_cast<double>(fields(end));
      for (Index k = 0; static_cast<double>(k) < count; ++k) bytes_.skip(array(end, depth + 1) - bytes_.position());
    } else if (kind == text) {
      const Index length = element(end).size;
      require(length == 0 || count <= static_cast<double>(length), "a text is shorter than declared");
    } else if (kind == sparse) {
      for (int k = 0; k < 2 + value_parts; ++k) numbers(end);  // row indices, column starts, values
    } else {
      for (int k = 0; k < value_parts; ++k) {
        const Index found = numbers(end);
        if (static_cast<double>(found) == count) continue;
        refuse_mat(file_, fmt::format("an array declares {:.0f} values, and has {}", count, found));
      }
    }
    return end;
  }

 private:
  enum Type { int8 = 1, int32 = 5, uint32 };
  enum Class { cell = 1, structure, object, text, sparse, function = 16, opaque, newest_object };

  struct Element {
    Index type = 0;
    Index size = 0;
    /// Unless it is long.
    std::string data{};
  };

  void require(bool holds, std::string_view cause) const {
    if (!holds) refuse_mat(file_, cause);
  }

  Index word() {
    std::array<char, 4> raw{};
    bytes_.read(raw);
    return mat_word({raw.data(), raw.size()}, big_endian_);
  }

  /// Up to 4 bytes of data may stand in the place of the size, which then shares a word with the type.
  Element element(Index end) {
    const Index first = word();
    const bool small = first > 0xffff;
    Element found{first % 0x10000, small ? first / 0x10000 : word()};
    require(bytes_.position() + found.size <= end && (!small || found.size <= 4), "an element overruns its array");
    found.data.resize(found.size <= 256 ? found.size : 0);
    bytes_.read(found.data);
    bytes_.skip(found.size - std::ssize(found.data));
    bytes_.skip(std::min((8 - bytes_.position() % 8) % 8, end - bytes_.position()));
    return found;
  }

  std::vector<Index> words(Index end, Type type) {
    const Element found = element(end);
    require(found.type == type, "an array's header is malformed");
    std::vector<Index> values;
    for (std::string_view rest = found.data; rest.size() >= 4; rest.remove_prefix(4))
      values.push_back(mat_word(rest, big_endian_));
    return values;
  }

  /// Returns how many there are.
  Index numbers(Index end) {
    constexpr std::array<Index, 14> size_by_type{0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
    const Element found = element(end);
    require(found.type < std::ssize(size_by_type) && size_by_type[found.type] > 0, "values are of no known type");
    return found.size / size_by_type[found.type];
  }

  /// A structure has the length of a field's name, and then all the names.
  Index fields(Index end) {
    const std::vector<Index> length = words(end, int32);
    const Index all = element(end).size;
    require(length.size() == 1 && (length[0] > 0 || all == 0), "a structure's fields have no names");
    return all == 0 ? 0 : all / length[0];
  }

  const InputFile& file_;
  VariableBytes& bytes_;
  bool big_endian_;
};

[[noreturn]] void refuse_other_than_mat(const InputFile& file, const std::string& header) {
  if (header.empty()) refuse("{}: the file is empty", file.path());
  if (header.starts_with("MATLAB")) refuse_mat(file, "its header is not whole");
  const bool is_text = header.find('\0') == std::string::npos;
  const char* remedy = header.starts_with("# Created by Octave") || header.starts_with("Octave-1")
                           ? "it is in Octave's own format, so save it with -v7"
                       : is_text ? "it is text, so name it .txt or .mtx"
                                 : "if it is of version 4, save it with -v7";
  refuse("{}: not a MATLAB file of version 5 to 7.3; {}", file.path(), remedy);
}

}  // namespace

bool check_matlab_file(const InputFile& file) {
  const std::string header = file.read_some(0, mat_header_bytes);
  const auto ends_with = [&](std::string_view mark) {
    return std::ssize(header) == mat_header_bytes && header.ends_with(mark);
  };
  if (ends_with({"\0\2IM", 4}) || ends_with({"\2\0MI", 4})) return true;
  const bool big_endian = ends_with({"\1\0MI", 4});
  if (!big_endian && !ends_with({"\0\1IM", 4})) refuse_other_than_mat(file, header);

  for (Index offset = mat_header_bytes; offset < file.size();) {
    const std::string tag = file.read_some(offset, 8);
    if (tag.size() < 8) refuse_mat(file, "it ends within a variable's header");
    const Index size = mat_word(tag.substr(4), big_endian);
    const Index end = offset + 8 + size;
    if (end > file.size())
      refuse_mat(file, fmt::format("a variable needs {} bytes, and {} are left", size, file.size() - offset - 8));
    const bool deflated = mat_word(tag, big_endian) == mat_deflated_type;
    VariableBytes bytes(file, deflated ? offset + 8 : offset, end, deflated);
    bytes.finish(VariableCheck(file, bytes, big_endian).array(Index{1} << 33U, 0));
    offset = end;
  }
  return false;
}

}  // namespace startile::detail
