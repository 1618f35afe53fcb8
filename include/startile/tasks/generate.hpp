// Test matrices. Their entries depend on seed, stream and position alone, never on tiles or ranks.
#pragma once

#include <cstdint>

#include "startile/data/matrix.hpp"

namespace startile {

/// Collective. Entries uniform in [0, 1), for complex ones in both parts. Streams of one seed are independent.
template <Scalar T>
void generate_random(Matrix<T>& a, std::uint64_t seed = 0, std::uint32_t stream = 0);

/// Collective. A symmetric or Hermitian positive definite matrix. Throws InputError unless `a` is square.
template <Scalar T>
void generate_spd(Matrix<T>& a, std::uint64_t seed = 0, std::uint32_t stream = 0);

}  // namespace startile
