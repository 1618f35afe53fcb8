#include "data/io/table_columns.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include "data/io/table_cells.hpp"

namespace startile::detail {
namespace {

/// A line of the file's head, cut at one delimiter.
struct SplitLine {
  TextPlace place;
  bool is_comment = false;
  std::vector<Cell> cells{};
  int empty_at_end = 0;
};

using HeadLines = std::vector<std::pair<std::string, TextPlace>>;

/// With the comments above the first row, since numpy.savetxt writes its header as one.
HeadLines read_head(const TextFile& file) {
  constexpr std::size_t most_comments = 8;
  HeadLines lines;
  Index rows = 0;
  Index bytes = 0;
  scan_head(file, [&](std::string_view line, TextPlace place) {
    if (!is_remark(line)) {
      ++rows;
      bytes += std::ssize(lines.emplace_back(line, place).first);
    } else if (rows == 0 && line.find_first_not_of(" \t") != nowhere) {
      if (lines.size() == most_comments) lines.erase(lines.begin());
      lines.emplace_back(line, place);
    }
    return rows < 200 && (rows < 5 || bytes < (1 << 18)) && place.offset - bytes <= longest_head;
  });
  if (rows == 0) refuse("{}: the file is empty, or has only comments", file.path);
  return lines;
}

std::vector<SplitLine> split_head(const HeadLines& lines, char delimiter) {
  std::vector<SplitLine> split;
  for (const auto& [text, place] : lines) {
    SplitLine line{place, is_remark(text)};
    const std::size_t start = line.is_comment ? std::min(text.find_first_not_of("#%/ "), text.size()) : 0;
    line.empty_at_end = split_cells(std::string_view(text).substr(start), delimiter, line.cells);
    if (!line.cells.empty()) split.push_back(std::move(line));
  }
  return split;
}

bool is_number_cell(const Cell& cell) {
  NumberParser numbers;
  return parse_cell(cell.text, numbers).has_value();
}

/// Where a header has a name: as it is written, or else in any letter case.
std::vector<Index> places_of(std::string_view name, const std::vector<Cell>& header) {
  std::vector<Index> places;
  for (const bool exact : {true, false}) {
    for (Index k = 0; k < std::ssize(header); ++k) {
      if (exact ? header[k].text == name : lower_case(header[k].text) == lower_case(name)) places.push_back(k);
    }
    if (!places.empty()) break;
  }
  return places;
}

/// What follows if one line is the header.
struct HeaderGuess {
  std::vector<Cell> header{};
  Index line = 0;
  TableLayout layout{};
  /// Rows as wide as the header, with numbers under those of the names that it has.
  Index sound_rows = 0;

  [[nodiscard]] auto merit() const { return std::tuple(layout.picked.size(), sound_rows, line > 0); }
};

/// The header is the first of `lines`.
HeaderGuess guess_header(std::span<const SplitLine> lines, char delimiter, const std::vector<Cell>& names) {
  HeaderGuess guess{lines.front().cells, lines.front().place.line};
  TableLayout& layout = guess.layout;
  // Rows of units may stand between a header and the data.
  const auto first = std::find_if(lines.begin() + 1, lines.end(), [](const SplitLine& row) {
    const auto is_gap = [](const Cell& cell) { return is_missing(cell.text); };
    return !row.is_comment && (std::any_of(row.cells.begin(), row.cells.end(), is_number_cell) ||
                               std::all_of(row.cells.begin(), row.cells.end(), is_gap));
  });
  const std::span<const SplitLine> rows(first, lines.end());
  if (rows.empty() || (lines.front().is_comment && first != lines.begin() + 1 && !first[-1].is_comment)) return {};
  // R gives the column of row names no heading.
  layout.index_column = std::all_of(rows.begin(), rows.end(), [&](const SplitLine& row) {
    return row.cells.size() == guess.header.size() + 1 && (row.cells[0].quoted || !is_number_cell(row.cells[0]));
  });
  const Index shift = layout.index_column ? 1 : 0;
  layout.delimiter = delimiter;
  layout.start = first->place;
  layout.width = std::ssize(guess.header) + shift;
  for (const Cell& name : names) {
    const std::vector<Index> places = places_of(name.text, guess.header);
    if (!places.empty()) layout.picked.push_back(places[0] + shift);
  }
  guess.sound_rows = std::count_if(rows.begin(), rows.end(), [&](const SplitLine& row) {
    const Index count = std::ssize(row.cells);
    const auto has_number = [&](Index col) { return col < count && is_number_cell(row.cells[col]); };
    return count <= layout.width && count + row.empty_at_end >= layout.width &&
           std::all_of(layout.picked.begin(), layout.picked.end(), has_number);
  });
  return guess;
}

void require_once(const std::string& path, const HeaderGuess& guess, std::string_view name) {
  const std::vector<Cell>& header = guess.header;
  const Index count = std::ssize(places_of(name, header));
  if (count > 1) refuse("{}:{}: {} columns are named {}", path, guess.line, count, quote(name));
  if (count == 1) return;
  if (std::all_of(header.begin(), header.end(), is_number_cell))
    refuse("{}: has no column {}: found no header of names above rows of numbers", path, quote(name));
  std::vector<std::string> known;
  for (const Cell& cell : std::span(header).first(std::min<std::size_t>(header.size(), 40)))
    known.push_back(quote(cell.text));
  refuse("{}:{}: has no column {}; there are {}{}", path, guess.line, quote(name), format_list(known),
         known.size() < header.size() ? ", ..." : "");
}

}  // namespace

TableLayout find_named_columns(const TextFile& file, const TableHints& hints) {
  std::vector<Cell> wanted;
  split_cells(hints.columns, ',', wanted);
  if (wanted.empty() || std::any_of(wanted.begin(), wanted.end(), [](const Cell& name) { return name.text.empty(); }))
    refuse("{0}: {1} lacks a column's name; write them as in {0}:x1,x2", file.path, quote(hints.columns));

  const HeadLines head = read_head(file);
  HeaderGuess best;
  const char for_one_column = hints.decimal_comma ? ';' : ',';
  for (const char delimiter :
       hints.delimiter ? std::vector{*hints.delimiter} : std::vector{for_one_column, ';', '\t', '|', ' '}) {
    const std::vector<SplitLine> lines = split_head(head, delimiter);
    for (std::size_t k = 0; k < lines.size(); ++k) {
      HeaderGuess guess = guess_header(std::span(lines).subspan(k), delimiter, wanted);
      if (guess.merit() > best.merit()) best = std::move(guess);
    }
  }
  for (const Cell& name : wanted) require_once(file.path, best, name.text);
  // Data may happen to equal such names, but not below the empty corner that pandas writes.
  if (std::all_of(wanted.begin(), wanted.end(), is_number_cell) && !best.header[0].text.empty() &&
      hints.header != true) {
    refuse(
        "{}:{}: ambiguous: columns are picked by name, and this line may be data; if it is a header, give --header yes",
        file.path, best.line);
  }
  if (const Index others = best.layout.start.line - 2; others > 0)
    best.layout.notes.push_back(
        fmt::format("{}: skipped {} above the numbers, besides the header", file.path, counted(others, "line")));
  return best.layout;
}

}  // namespace startile::detail
