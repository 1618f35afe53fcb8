#pragma once

#include <atomic>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string_view>

#include "config/mpi/communicator.hpp"
#include "data/io/matrix_info.hpp"

namespace startile::detail {

/// Remembers whether a file had an integer that single or double precision cannot hold. Any thread may add to it.
class RoundedIntegers {
 public:
  template <std::integral Integer>
  void see(Integer value) {
    const auto size = value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
    if (size >> 24U != 0) needs(static_cast<int>(std::bit_width(size)) - std::countr_zero(size));
  }

  /// For a word of text that was read as `value`. It counts as an integer if it has only a sign and digits.
  void see(std::string_view word, double value) {
    if (std::abs(value) > 0x1p24) see_large(word, value);
  }

  /// Collective. A warning, if one of them was rounded in that precision.
  [[nodiscard]] Notes notes(const Communicator& ranks, std::string_view name, bool single) const;

 private:
  void see_large(std::string_view word, double value);
  void needs(int bits) {
    if (bits > 24 && !in_single_) in_single_ = true;
    if (bits > 53 && !in_double_) in_double_ = true;
  }

  std::atomic<bool> in_single_ = false;
  std::atomic<bool> in_double_ = false;
};

}  // namespace startile::detail
