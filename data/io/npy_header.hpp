// The header of NumPy's .npy format, versions 1.0 to 3.0.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/io/npy_type.hpp"

namespace startile::detail {

struct NpyHeader {
  NpyType type;
  bool fortran_order = false;
  std::vector<Index> shape;
  /// Where the values begin.
  Index size = 0;

  /// How many values follow; parsing has checked that their bytes can be counted.
  [[nodiscard]] Index count() const;
};

/// No header is longer, so a reader may pass this much of a file.
inline constexpr Index longest_npy_header = Index{1} << 16U;

/// Throws InputError, starting with `name`, unless `bytes` starts with a valid header.
NpyHeader parse_npy_header(std::string_view bytes, std::string_view name);

/// What NumPy writes before a C-ordered array.
std::string format_npy_header(const NpyType& type, const std::vector<Index>& shape);

}  // namespace startile::detail
