#pragma once

#include <Random123/philox.h>

#include "startile/config/scalar.hpp"

namespace startile::learning {

enum class Purpose : std::uint64_t { weights, order };

/// Uniform in [0, 1). It depends on these four alone, so no generator's state needs sharing or saving.
inline double uniform(std::uint64_t seed, Purpose purpose, Index stream, Index position) {
  const r123::Philox4x64::ctr_type counter{{static_cast<std::uint64_t>(position), static_cast<std::uint64_t>(stream),
                                            static_cast<std::uint64_t>(purpose), 0}};
  return static_cast<double>(r123::Philox4x64()(counter, {{seed, 0}})[0] >> 11U) * 0x1p-53;
}

}  // namespace startile::learning
