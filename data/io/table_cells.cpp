#include "data/io/table_cells.hpp"

#include <algorithm>

#include "data/io/text_scan.hpp"

namespace startile::detail {
namespace {

std::string_view trimmed(std::string_view text) {
  skip_blanks(text);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Inside quotes, two stand for one.
std::size_t closing_quote(std::string_view text) {
  std::size_t at = text.find('"', 1);
  while (at != nowhere && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

void replace_all(std::string& text, std::string_view from, char to) {
  for (std::size_t at = text.find(from); at != nowhere; at = text.find(from, at)) {
    text.replace(at, from.size(), 1, to);
  }
}

}  // namespace

bool is_remark(std::string_view line) {
  line = trimmed(line);
  if (line.empty() || line == "\x1a" || line.starts_with('%') || line.starts_with("//")) return true;
  // A spreadsheet's #N/A or #DIV/0! is a cell, and skipping it would lose a row.
  const auto starts = [&](const char* error) { return line.substr(1).starts_with(error); };
  const auto errors = {"N/A", "NV", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"};
  return line.starts_with('#') && std::none_of(errors.begin(), errors.end(), starts);
}

int split_cells(std::string_view line, char delimiter, std::vector<Cell>& cells) {
  cells.clear();
  for (bool more = true; more;) {
    while (!line.empty() && is_blank(line.front()) && (line.front() != delimiter || delimiter == ' ')) {
      line.remove_prefix(1);
    }
    const std::size_t quote_end = line.starts_with('"') ? closing_quote(line) : nowhere;
    const std::size_t from = quote_end == nowhere ? 0 : quote_end;
    const std::size_t end = delimiter == ' ' ? std::find_if(line.begin() + from, line.end(), is_blank) - line.begin()
                                             : std::min(line.find(delimiter, from), line.size());
    const std::string_view text = trimmed(line.substr(0, end));
    const bool quoted = quote_end != nowhere && text.size() == quote_end + 1;
    if (delimiter != ' ' || !text.empty())
      cells.push_back({quoted ? trimmed(text.substr(1, quote_end - 1)) : text, quoted});
    more = end < line.size();
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  int dropped = 0;
  if (cells.size() == 1 && cells[0].quoted) return dropped;
  for (; !cells.empty() && cells.back().text.empty(); ++dropped) cells.pop_back();
  return dropped;
}

std::optional<CellValue> parse_cell(std::string_view text, NumberParser& numbers) {
  if (const std::optional<double> real = numbers.real(text)) return CellValue{*real};
  constexpr std::size_t longest = 4096;
  if (text.size() > longest) return std::nullopt;
  std::string usual(text);
  replace_all(usual, "\xe2\x88\x92", '-');  // a typographic minus
  replace_all(usual, "\xc2\xa0", ' ');      // a no-break space
  std::replace(usual.begin(), usual.end(), ',', '.');
  if (const std::optional<double> real = numbers.real(trimmed(usual))) return CellValue{*real};
  if (const auto complex = numbers.complex(trimmed(usual))) return CellValue{*complex, true};
  return std::nullopt;
}

bool is_missing(std::string_view text) {
  const auto marks = {"", "na", "n/a", "#n/a", "#nv", "<na>", "null", "none", "-", "?", "."};
  return std::find(marks.begin(), marks.end(), lower_case(text.substr(0, 8))) != marks.end();
}

bool may_be_grouped(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t comma = text.find(',');
  return comma >= 1 && comma <= 3 && text.size() == comma + 4 && text.front() != '0' &&
         text.find_first_not_of("0123456789,") == nowhere;
}

}  // namespace startile::detail
