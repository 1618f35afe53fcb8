// The two commands, and what they share.
#pragma once

#include "learning/cli/arguments.hpp"

namespace startile::learning {

Subcommand train_command();
Subcommand predict_command();

std::vector<Option> with_shared_options(std::vector<Option> own);

/// What --type says, if it is given.
std::optional<bool> wants_single_precision(const Arguments& arguments);

/// Collective. Defines the codelets in that precision, and applies --plugin and --impl.
void choose_implementations(const Runtime& runtime, const Arguments& arguments, bool is_single_precision);

/// Collective. The file that an option names, if it does. Throws InputError if that lacks the extension, which may be
/// empty, or cannot be written, or is one of the inputs.
std::optional<std::string> output_file(const Runtime& runtime, const Arguments& arguments, const std::string& option,
                                       const std::string& extension);

}  // namespace startile::learning
