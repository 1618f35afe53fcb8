#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "config/scalar.hpp"

namespace startile::detail {

/// A sum of doubles with no rounding, so that no order or grouping of its terms changes a bit of it.
///
/// It is a fixed-point number over the whole range of double, in 32-bit digits. Each digit has 64 bits of room, so
/// carries wait for value() and 2³¹ terms fit. A sum whose bytes are all zero is zero.
class ExactSum {
 public:
  STARTILE_HOST_DEVICE void add(double term) {
    if (!is_finite(term)) {
      not_finite_ += term;
      return;
    }
    std::uint64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    const auto exponent = static_cast<unsigned>(bits >> 52U) & 0x7ffU;
    const std::uint64_t hidden_bit = std::uint64_t{1} << 52U;
    const std::uint64_t significand = (bits & (hidden_bit - 1)) | (exponent != 0 ? hidden_bit : 0);
    const unsigned position = exponent != 0 ? exponent - 1 : 0;  // |term| = significand · 2^(position − 1074)
    const unsigned shift = position % digit_bits;
    const std::uint64_t above = significand >> (digit_bits - shift);
    const std::int64_t sign = term < 0 ? -1 : 1;
    std::int64_t* digit = digits_ + position / digit_bits;
    digit[0] += sign * static_cast<std::int64_t>((significand << shift) & digit_mask);
    digit[1] += sign * static_cast<std::int64_t>(above & digit_mask);
    digit[2] += sign * static_cast<std::int64_t>(above >> digit_bits);
  }

  STARTILE_HOST_DEVICE void add(const ExactSum& other) {
    not_finite_ += other.not_finite_;
    for (int k = 0; k < digit_count; ++k) digits_[k] += other.digits_[k];
  }

  /// How many integers the sum can travel as. Adding those element by element adds the sums.
  static constexpr int integers = 68;

  /// The last counts infinities of each sign in its two halves, and a NaN as both.
  void store(std::int64_t* to) const {
    memcpy(to, digits_, sizeof digits_);
    to[digit_count] = (not_finite_ <= 0 ? 0 : 1) + (not_finite_ >= 0 ? 0 : base);
  }

  void load(const std::int64_t* from) {
    memcpy(digits_, from, sizeof digits_);
    not_finite_ = (from[digit_count] % base != 0 ? HUGE_VAL : 0) - (from[digit_count] / base != 0 ? HUGE_VAL : 0);
  }

  /// The sum, within one unit in the last place.
  [[nodiscard]] STARTILE_HOST_DEVICE double value() const {
    if (not_finite_ != 0) return not_finite_;
    const double sum = leading_digits(1);
    return sum >= 0 ? sum : -leading_digits(-1);
  }

 private:
  static constexpr unsigned digit_bits = 32;
  static constexpr std::uint64_t digit_mask = 0xffffffffU;
  static constexpr std::int64_t base = std::int64_t{1} << digit_bits;
  static constexpr int digit_count = integers - 1;

  /// sign · sum from its three leading digits, or −1 if that is negative.
  [[nodiscard]] STARTILE_HOST_DEVICE double leading_digits(std::int64_t sign) const {
    std::int64_t carry = 0;
    std::int64_t previous = 0;
    std::int64_t before_previous = 0;
    double leading = 0;
    int top = 0;
    for (int k = 0; k < digit_count; ++k) {
      carry += sign * digits_[k];
      const auto digit = static_cast<std::int64_t>(static_cast<std::uint64_t>(carry) & digit_mask);
      carry = (carry - digit) / base;
      if (digit != 0) {
        const double lower = static_cast<double>(previous) + static_cast<double>(before_previous) / base;
        leading = static_cast<double>(digit) + lower / base;
        top = k;
      }
      before_previous = previous;
      previous = digit;
    }
    return carry < 0 ? -1 : ldexp(leading, top * static_cast<int>(digit_bits) - 1074);
  }

  std::int64_t digits_[digit_count] = {};  // NOLINT(*-avoid-c-arrays): device code reads it
  double not_finite_ = 0;
};

}  // namespace startile::detail
