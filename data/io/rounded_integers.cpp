#include "data/io/rounded_integers.hpp"

#include <algorithm>

#include "config/message.hpp"

namespace startile::detail {

void RoundedIntegers::see_large(std::string_view word, double value) {
  word.remove_prefix(std::min(word.find_first_not_of("+-0"), word.size()));
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (in_double_ || std::isinf(value) || !std::all_of(word.begin(), word.end(), is_digit)) return;
  if (std::abs(value) >= 0x1p53 && fmt::format("{:.0f}", std::abs(value)) != word) return needs(64);
  int exponent = 0;
  see(static_cast<std::int64_t>(std::ldexp(std::frexp(value, &exponent), 53)));
}

Notes RoundedIntegers::notes(const Communicator& ranks, std::string_view name, bool single) const {
  const bool in_double = ranks.any(in_double_);
  if (!in_double && !(single && ranks.any(in_single_))) return {};
  return {fmt::format("warning: {}: integers too large for {} precision were rounded{}", name,
                      single ? "single" : "double", in_double ? "" : "; double precision holds them exactly")};
}

}  // namespace startile::detail
