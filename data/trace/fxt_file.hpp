// The events of an FxT file. FxT's own reader ends the process on a damaged one.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// Getters throw LineError for a parameter that the event lacks.
struct FxtEvent {
  /// By the recording machine's clock.
  Index nanoseconds = 0;
  std::uint64_t code = 0;
  std::span<const Index> parameters;

  [[nodiscard]] Index operator[](std::size_t place) const;
  /// A text fills the parameters from its place on.
  [[nodiscard]] std::string_view text(std::size_t place) const;
};

/// Calls `visit` for each event, in order. Throws LineError if the file is damaged, or is not of a 64-bit machine with
/// this one's byte order.
void read_fxt_events(const std::string& path, const std::function<void(const FxtEvent&)>& visit);

}  // namespace startile::detail
