// StarPU's converter, which makes the files for ViTE, StarVZ and Graphviz.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/trace/recording.hpp"

namespace startile::detail {

/// The ranks that the converter takes, or 0 if this StarPU has none.
Index most_ranks_to_convert();

/// Writes the converted files into the folder `output`, and returns their names. Not collective.
/// Throws InputError if the converter cannot take the recording; earlier results then stay as they were.
std::vector<std::string> convert_recording(const Recording& recording, const std::filesystem::path& output);

/// Removes those files, where they would be taken for another run's.
void remove_conversion(const std::filesystem::path& output);

}  // namespace startile::detail
