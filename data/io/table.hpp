#pragma once

#include <functional>
#include <memory>

#include "data/io/entry_reader.hpp"
#include "data/io/table_layout.hpp"

namespace startile::detail {

/// Sees each number once, on any thread, and may refuse its line.
using CellCheck = std::function<void(Index col, std::string_view text, std::complex<double> value)>;

/// Collective. Goes through a file of CSV, TSV or whitespace-separated text once, to check it and find its shape.
/// Throws SystemError as soon as its values cannot fit in `memory` bytes, and sets the file's limits itself.
/// Each batch that it reads has whole rows, in order.
std::unique_ptr<EntryReader> open_table(const WorkerPool& pool, TextFile file, const TableHints& hints, double memory,
                                        const CellCheck& check = {});

}  // namespace startile::detail
