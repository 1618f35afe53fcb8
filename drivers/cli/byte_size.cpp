#include "drivers/cli/byte_size.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "config/message.hpp"

namespace startile::detail {
namespace {

constexpr std::array byte_units{"B", "KiB", "MiB", "GiB", "TiB"};

std::optional<int> power_of_1024(const std::string& suffix) {
  if (suffix.empty() || suffix == "b") return 0;
  for (int power = 1; power < std::ssize(byte_units); ++power) {
    const std::string unit = lower_case(byte_units.at(power));
    if (suffix == unit || suffix == unit.substr(0, 1) || suffix == unit.substr(0, 1) + "b") return power;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Index> parse_byte_size(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const std::optional<int> power = power_of_1024(lower_case(text.substr(digits.size())));
  if (error != std::errc() || end != digits.data() + digits.size() || !power) return std::nullopt;
  const double bytes = std::ldexp(number, 10 * *power);
  if (bytes >= 0x1p63 || (*power == 0 && bytes != std::floor(bytes))) return std::nullopt;
  return static_cast<Index>(bytes);
}

std::string format_byte_size(Index bytes) {
  std::size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power + 1 < byte_units.size(); bytes /= 1024) ++power;
  return fmt::format("{} {}", bytes, byte_units.at(power));
}

}  // namespace startile::detail
