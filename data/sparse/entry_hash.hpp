// Hashes whose sums tell two sets of entries apart, in one pass and in any order.
#pragma once

#include <bit>
#include <cstdint>

#include "config/scalar.hpp"

namespace startile::detail {

/// The finaliser of SplitMix64: every bit of the result depends on every bit of x.
inline std::uint64_t mixed_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// A stored zero counts as none.
template <class T>
std::uint64_t entry_hash(std::uint64_t row, std::uint64_t col, T value) {
  const auto bits = [](double part) { return std::bit_cast<std::uint64_t>(part + 0.0); };  // -0 becomes 0
  const std::uint64_t place = (row * 0x9e3779b97f4a7c15U + col) * 0xd1342543de82ef95U;
  const std::uint64_t real = mixed_bits(place ^ bits(real_part(value)));
  const std::uint64_t whole = is_complex<T> ? mixed_bits(real ^ bits(imaginary_part(value))) : real;
  return value == T(0) ? 0 : whole;
}

}  // namespace startile::detail
