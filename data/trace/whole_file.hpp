#pragma once

#include <string>
#include <string_view>

#include "data/io/output_file.hpp"

namespace startile::detail {

/// Writes a file from this rank alone. It appears whole or not at all.
inline void write_whole_file(const std::string& path, std::string_view text) {
  const Communicator alone(MPI_COMM_SELF);
  OutputFile file(alone, path);
  file.write(0, text);
  file.commit();
}

}  // namespace startile::detail
