#pragma once

#include "data/io/input_file.hpp"

namespace startile::detail {

/// Throws InputError unless this is a MATLAB file of version 7.3, or a sound one of versions 5 to 7: every array has
/// the values that it declares, and every checksum is right. Returns whether it is of version 7.3.
///
/// matio needs that of a file: it allocates what an array declares, and passes over missing bytes and checksums.
bool check_matlab_file(const InputFile& file);

}  // namespace startile::detail
