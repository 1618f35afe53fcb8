#pragma once

#include <nlohmann/json.hpp>

#include "drivers/report/trace/analysis.hpp"

namespace startile::detail {

using Json = nlohmann::ordered_json;

/// A name need not be valid UTF-8.
inline std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// The report of `startile trace --json`, less its files and status.
Json summary_object(const Analysis& run);

inline Index nanoseconds(double seconds) { return std::llround(std::clamp(seconds, -1e9, 1e9) * 1e9); }

}  // namespace startile::detail
