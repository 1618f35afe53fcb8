#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// The bytes in "4096", "64K", "256M" or "1.5G", rounded down; nothing for other text, or for 2⁶³ bytes or more.
/// K, M, G and T are powers of 1024, in either case, and "B" or "iB" may follow them.
std::optional<Index> parse_byte_size(std::string_view text);

/// The size in the largest unit that divides it: "256 MiB", "1000 B".
std::string format_byte_size(Index bytes);

}  // namespace startile::detail
