// Test matrices whose entries depend on the seed and on their position alone.
#pragma once

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#include <Random123/philox.h>

#include <cstdint>

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

enum class Pattern { random, spd };

struct GenerateArguments {
  Pattern pattern;
  std::uint64_t seed;
  /// Matrices of one seed and different streams are independent.
  std::uint32_t stream;
  /// The position of the tile's first entry.
  Index top;
  Index left;
};

template <class T>
using Generate = void(const GenerateArguments&, Out<T> a);
STARTILE_CODELET(generate, Generate)

/// Random bits for rows 2k and 2k + 1 of a column; `part` is 0 for real parts and 1 for imaginary ones.
struct RandomPair {
  std::uint64_t even;
  std::uint64_t odd;
};

STARTILE_HOST_DEVICE inline RandomPair random_pair(const GenerateArguments& arguments, Index k, Index col,
                                                   std::uint32_t part) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const auto high = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32U); };
  // Indices have at most 48 bits.
  const philox4x32_ctr_t counter = {{low(k), low(col), high(k) | high(col) << 16U, arguments.stream << 1U | part}};
  const philox4x32_key_t key = {{low(arguments.seed), high(arguments.seed)}};
  const philox4x32_ctr_t bits = philox4x32(counter, key);
  return {std::uint64_t{bits.v[0]} << 32U | bits.v[1], std::uint64_t{bits.v[2]} << 32U | bits.v[3]};
}

/// A number in [0, 1) from the leading bits, so single precision has the double-precision value, cut short.
template <class R>
STARTILE_HOST_DEVICE R unit_interval(std::uint64_t bits) {
  constexpr unsigned digits = sizeof(R) == 4 ? 24 : 53;
  return static_cast<R>(static_cast<std::int64_t>(bits >> (64 - digits))) / static_cast<R>(std::uint64_t{1} << digits);
}

template <class T>
STARTILE_HOST_DEVICE T random_entry(const GenerateArguments& arguments, Index row, Index col) {
  const auto draw = [&](std::uint32_t part) {
    const RandomPair pair = random_pair(arguments, row / 2, col, part);
    return unit_interval<Real<T>>(row % 2 == 0 ? pair.even : pair.odd);
  };
  return from_parts<T>(draw(0), is_complex<T> ? draw(1) : 0);
}

// The spd matrix is D K Dᴴ. K(i, j) = 1 / (1 + |i − j|) is positive definite at every size, as any convex decreasing
// sequence gives, with a condition number near 5 ln N. D is a random diagonal with parts in ±[1, 2).

/// An entry of D. It has 11 bits, so products of two are exact and the matrix is Hermitian to the bit.
template <class T>
STARTILE_HOST_DEVICE T spd_factor(const GenerateArguments& arguments, Index index) {
  const auto part = [](std::uint64_t bits) {
    return ((bits & 1U) != 0 ? -1.0F : 1.0F) * (1 + static_cast<float>(bits >> 54U) / 1024);
  };
  const RandomPair pair = random_pair(arguments, index, 0, 0);
  return from_parts<T>(part(pair.even), part(pair.odd));
}

template <class T>
STARTILE_HOST_DEVICE T spd_entry(T row_factor, T col_factor, Real<T> distance) {
  return row_factor * conjugate(col_factor) / (1 + magnitude(distance));
}

template <class T>
STARTILE_HOST_DEVICE T generated_entry(const GenerateArguments& arguments, int i, int j) {
  const Index row = arguments.top + i;
  const Index col = arguments.left + j;
  if (arguments.pattern == Pattern::random) return random_entry<T>(arguments, row, col);
  return spd_entry(spd_factor<T>(arguments, row), spd_factor<T>(arguments, col), static_cast<Real<T>>(row - col));
}

}  // namespace startile::detail
