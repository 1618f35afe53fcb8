// Whether StarPU can read a file of calibrations. It rewrites them in place, so a job that is killed or a disk that
// fills up leaves half of one, and StarPU then aborts at every start.
#pragma once

#include <string_view>

namespace startile::detail {

/// The version of the format of codelet models that is_whole_codelet_model knows, which also names their folder.
inline constexpr int codelet_model_version = 45;

/// Whether the text has exactly the records that its counts announce, and no device twice. StarPU lists one twice
/// after STARPU_PERF_MODEL_HOMOGENEOUS_* has been turned on, and then doubles the file in every run.
bool is_whole_codelet_model(std::string_view text);

/// Whether the text is whole lines of numbers and comments, with at least `least` numbers.
bool is_whole_bus_file(std::string_view text, std::size_t least);

}  // namespace startile::detail
