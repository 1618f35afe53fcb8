#pragma once

#include <memory>

#include "data/io/entry_reader.hpp"
#include "data/io/table_layout.hpp"

namespace startile::detail {

/// Collective. Goes through a file of CSV, TSV or whitespace-separated text once, to check it and find its shape.
/// Throws SystemError as soon as its values cannot fit in `memory` bytes, and sets the file's limits itself.
std::unique_ptr<EntryReader> open_table(const WorkerPool& pool, TextFile file, const TableHints& hints, double memory);

}  // namespace startile::detail
