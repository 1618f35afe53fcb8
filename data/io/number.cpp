#include "data/io/number.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "config/message.hpp"

namespace startile::detail {

std::optional<double> NumberParser::real(std::string_view word) {
  double value = 0;
  if (std::string_view rest = word; take_plain_real(rest, value) && rest.empty()) return value;
  std::string text(word.substr(word.starts_with('+') && !word.starts_with("+-") ? 1 : 0));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == 'D' || c == 'd'; }, 'e');
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (std::isinf(value) && text.find_first_of("iI") == std::string::npos) overflowed_ = true;
  return value;
}

std::optional<std::complex<double>> NumberParser::complex(std::string_view word) {
  if (word.starts_with('(') && word.ends_with(')')) word = word.substr(1, word.size() - 2);
  if (!word.ends_with('j') && !word.ends_with('i')) return std::nullopt;
  word.remove_suffix(1);
  std::size_t sign = word.find_first_of("+-", 1);
  const auto is_exponent = [](char c) { return std::string_view("eEdD").find(c) != std::string_view::npos; };
  if (sign != std::string_view::npos && is_exponent(word[sign - 1])) sign = word.find_first_of("+-", sign + 1);
  if (sign == std::string_view::npos) {
    const std::optional<double> imaginary = real(word);
    return imaginary ? std::optional(std::complex(0.0, *imaginary)) : std::nullopt;
  }
  const std::optional<double> first = real(word.substr(0, word.find_last_not_of(' ', sign - 1) + 1));
  const std::optional<double> second = real(word.substr(std::min(word.find_first_not_of(' ', sign + 1), word.size())));
  if (!first || !second) return std::nullopt;
  return std::complex(*first, word[sign] == '-' ? -*second : *second);
}

Notes NumberParser::notes(const Communicator& ranks, std::string_view path) const {
  if (!ranks.any(overflowed_)) return {};
  return {fmt::format("{}: values beyond the range of double precision became infinity", path)};
}

void append_real(std::string& text, double value) {
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  text.append(digits.begin(), end);
  if (std::all_of(digits.begin(), end, [](char c) { return c == '-' || (c >= '0' && c <= '9'); })) text += ".0";
}

void append_integer(std::string& text, Index value) {
  std::array<char, 24> digits;
  text.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

}  // namespace startile::detail
