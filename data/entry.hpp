#pragma once

#include "config/huge_pages.hpp"
#include "startile/config/scalar.hpp"

namespace startile::detail {

/// The most rows or columns that a matrix may have.
inline constexpr Index longest_side = Index{1} << 48U;

/// An entry on its way from a file, in the widest type.
struct Entry {
  Index row;
  Index col;
  std::complex<double> value;
};

using Batch = Buffer<Entry>;

}  // namespace startile::detail
