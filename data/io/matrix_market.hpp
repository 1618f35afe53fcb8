#pragma once

#include <memory>

#include "data/io/entry_reader.hpp"
#include "data/io/text_input.hpp"

namespace startile::detail {

/// Collective. Reads the header of a Matrix Market file, and sets the file's limits itself.
std::unique_ptr<EntryReader> open_matrix_market(const WorkerPool& pool, TextFile file);

}  // namespace startile::detail
