// Finds where the numbers of a text table are, from its first rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/io/matrix_info.hpp"
#include "data/io/text_scan.hpp"

namespace startile::detail {

/// The user's word on what a file leaves open.
struct TableHints {
  /// ' ' stands for any run of blanks.
  std::optional<char> delimiter{};
  /// Whether a first row, or a first column, that could be data is a heading.
  std::optional<bool> header{};
  std::optional<bool> index_column{};
  bool decimal_comma = false;
  /// The names of the columns to take, with commas between them; empty for all.
  std::string columns{};
  /// Each row is one entry of a sparse matrix, with indices that count from index_base.
  bool triplets = false;
  std::optional<int> index_base{};
};

struct TableLayout {
  char delimiter = ',';
  /// The first row of data.
  TextPlace start;
  /// Cells in each row, the index among them.
  Index width = 0;
  bool index_column = false;
  /// If columns were named: their places in a row. The other cells are not looked at.
  std::vector<Index> picked;
  Notes notes;

  [[nodiscard]] Index columns() const { return picked.empty() ? width - (index_column ? 1 : 0) : std::ssize(picked); }
};

/// Throws InputError if the file has no numbers, or if it can be read in two ways that are both likely.
TableLayout find_table_layout(const TextFile& file, const TableHints& hints);

}  // namespace startile::detail
