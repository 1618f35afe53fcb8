#pragma once

#include <string>
#include <vector>

#include "drivers/cli/command.hpp"

namespace startile::detail {

/// A script that completes commands, options and their values in bash, zsh or fish. Throws InputError for other shells.
std::string completion_script(const std::vector<Command>& commands, const std::string& shell);

}  // namespace startile::detail
