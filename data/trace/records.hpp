// GNU recutils files, as StarPU's converter writes them: "Field: value" lines, and a blank line after each record.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// A task may depend on a great many others.
inline constexpr Index longest_trace_line = Index{64} << 20U;

/// Getters throw LineError for a field that is missing or malformed.
class Record {
 public:
  [[nodiscard]] bool has(std::string_view field) const { return find(field) != nullptr; }
  [[nodiscard]] std::string_view text(std::string_view field) const;
  /// The value split at blanks; nothing for a missing field.
  [[nodiscard]] std::vector<std::string_view> words(std::string_view field) const;
  [[nodiscard]] Index integer(std::string_view field, Index least, Index most) const;
  [[nodiscard]] std::uint64_t hexadecimal(std::string_view field) const;
  /// Of a field in milliseconds.
  [[nodiscard]] double seconds(std::string_view field) const;

  void add(std::string_view field, std::string_view value);
  [[nodiscard]] bool empty() const { return fields_.empty(); }
  void clear() { fields_.clear(); }

 private:
  [[nodiscard]] const std::string* find(std::string_view field) const;

  std::vector<std::pair<std::string, std::string>> fields_;
};

std::vector<std::string_view> split_words(std::string_view text);

/// A word of `field` as a whole number within bounds, or LineError.
Index integer_in(std::string_view field, std::string_view word, Index least, Index most);

/// The same for a number from 0 to `most`, and for a time in milliseconds.
double real_in(std::string_view field, std::string_view word, double most, std::string_view meaning);
double seconds_in(std::string_view field, std::string_view word);

/// Calls `visit` for each record. A LineError becomes an InputError that names the file and line.
void read_records(const std::string& path, const std::function<void(const Record&)>& visit);

}  // namespace startile::detail
