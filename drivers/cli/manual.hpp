// What the program says of itself as a whole, written from the commands' own tables.
#pragma once

#include <string>
#include <vector>

#include "drivers/cli/command.hpp"

namespace startile::detail {

/// Options that stand in place of a command.
std::vector<OptionSpec> program_options();

/// "-o" and "--output".
std::vector<std::string> spellings_of(const OptionSpec& spec);

/// The answer to `startile --help`.
std::string overview(const std::vector<Command>& commands);

/// startile(1), in roff.
std::string man_page(const std::vector<Command>& commands);

}  // namespace startile::detail
