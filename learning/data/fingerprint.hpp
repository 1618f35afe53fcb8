#pragma once

#include <fmt/core.h>
#include <zlib.h>

#include <vector>

namespace startile::learning {

/// Tells these values from others.
template <class Value>
std::string fingerprint_of(const std::vector<Value>& values) {
  const auto* bytes = reinterpret_cast<const Bytef*>(values.data());
  return fmt::format("{}:{:08x}", values.size(), crc32_z(0, bytes, values.size() * sizeof(Value)));
}

}  // namespace startile::learning
