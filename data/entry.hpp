#pragma once

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// The most rows or columns that a matrix may have.
inline constexpr Index longest_side = Index{1} << 48U;

template <class T>
struct Entry {
  Index row;
  Index col;
  T value;
};

}  // namespace startile::detail
