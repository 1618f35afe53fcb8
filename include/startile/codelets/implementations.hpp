#pragma once

#include <string_view>

#include "startile/config/runtime.hpp"

namespace startile {

/// Runs all later tasks of a codelet with the named implementation, and so only on its kind of device.
/// An empty name restores the default. Throws InputError, with the names that exist, for an unknown one.
void select_implementation(const Runtime& runtime, std::string_view codelet, std::string_view implementation);

}  // namespace startile
