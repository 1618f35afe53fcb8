// The cells of a line of CSV, TSV or whitespace-separated text.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "data/io/number.hpp"

namespace startile::detail {

struct Cell {
  /// Without quotes and the blanks around it.
  std::string_view text;
  bool quoted = false;
};

/// True for a blank line and for a comment.
bool is_remark(std::string_view line);

/// Splits a line, where ' ' stands for any run of blanks, and drops the empty cells at its end. Returns how many
/// those were. An empty row gives no cells, but a lone "" is one empty cell: so pandas writes a missing value.
int split_cells(std::string_view line, char delimiter, std::vector<Cell>& cells);

struct CellValue {
  std::complex<double> value;
  bool is_complex = false;
};

/// A real or complex number, with a decimal point or comma.
std::optional<CellValue> parse_cell(std::string_view text, NumberParser& numbers);

/// True for an empty cell, and for what R, SQL and spreadsheets write for one.
bool is_missing(std::string_view text);

/// True for "1,234", whose comma may separate thousands.
bool may_be_grouped(std::string_view text);

}  // namespace startile::detail
