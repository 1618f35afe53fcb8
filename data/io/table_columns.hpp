// Finds the columns of a text table that the user names.
#pragma once

#include "data/io/table_layout.hpp"

namespace startile::detail {

/// For hints.columns, where a name that has a comma is in quotes. The other columns may hold anything.
/// Throws InputError unless a header has each name once, above numbers.
TableLayout find_named_columns(const TextFile& file, const TableHints& hints);

}  // namespace startile::detail
