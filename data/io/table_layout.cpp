#include "data/io/table_layout.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "data/io/table_cells.hpp"

namespace startile::detail {
namespace {

struct Line {
  std::string text;
  TextPlace place;
};

/// Refuses the files whose comments show that their numbers are no plain table.
void check_remark(std::string_view line) {
  const std::string text = lower_case(line.substr(0, 100));
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  if (has("%matrixmarket ")) refuse_line("this is a Matrix Market file; name it .mtx");
  if (has("# ndims:") || (has("# type:") && (has("sparse") || has("diagonal") || has("permutation") || has("range")))) {
    refuse_line("Octave's {} is no plain table; save full(A) with -ascii -double", quote(line));
  }
}

/// The first lines that are no remarks.
std::vector<Line> read_sample(const TextFile& file) {
  std::vector<Line> lines;
  Index bytes = 0;

  scan_head(file, [&](std::string_view line, TextPlace place) {
    if (!is_remark(line)) {
      lines.push_back({std::string(line), place});
      bytes += std::ssize(line);
      return lines.size() < 200 && (lines.size() < 5 || bytes < (1 << 18));
    }
    check_remark(line);

    if (place.offset - bytes <= longest_head) return true;
    if (lines.empty()) refuse_line("the header is longer than the limit of {}", format_bytes(longest_head));
    return false;
  });
  if (lines.empty()) refuse("{}: the file is empty, or has only comments", file.path);
  return lines;
}

enum class Kind { integer, number, missing, text };

struct Field : Cell {
  Kind kind = Kind::text;
  double value = 0;

  [[nodiscard]] bool is_number() const { return kind == Kind::integer || kind == Kind::number; }
};

struct Row {
  TextPlace place;
  /// The first of them, if they are very many.
  std::vector<Field> fields;
  Index width = 0;
  int empty_at_end = 0;

  [[nodiscard]] Index count(Kind kind) const {
    return std::count_if(fields.begin(), fields.end(), [=](const Field& field) { return field.kind == kind; });
  }
  [[nodiscard]] Index numbers() const { return count(Kind::integer) + count(Kind::number); }
  /// Numbers and gaps, perhaps after a label.
  [[nodiscard]] bool is_data() const {
    return numbers() > 0 && count(Kind::text) == (fields[0].kind == Kind::text ? 1 : 0);
  }
};
using Rows = std::span<const Row>;

std::vector<Row> split_rows(const std::vector<Line>& lines, char delimiter) {
  std::vector<Row> rows;
  std::vector<Cell> cells;
  NumberParser numbers;
  for (const Line& line : lines) {
    const int empty_at_end = split_cells(line.text, delimiter, cells);
    if (cells.empty()) continue;
    Row& row = rows.emplace_back(Row{line.place, {}, std::ssize(cells), empty_at_end});
    for (const Cell& cell : std::span(cells).first(std::min<std::size_t>(cells.size(), 4096))) {
      const std::optional<CellValue> parsed = parse_cell(cell.text, numbers);
      const bool whole = cell.text.find_first_not_of("+-0123456789") == std::string_view::npos;
      const Kind kind = parsed                  ? (whole ? Kind::integer : Kind::number)
                        : is_missing(cell.text) ? Kind::missing
                                                : Kind::text;
      row.fields.push_back({cell, kind, parsed ? parsed->value.real() : 0});
    }
  }
  return rows;
}

/// The commonest width among the rows of data; 0 if there are none.
Index usual_width(Rows rows) {
  std::map<Index, int> counts{{0, 0}};
  for (const Row& row : rows) counts[row.width] += row.is_data() ? 1 : 0;
  const auto most =
      std::max_element(counts.rbegin(), counts.rend(), [](auto a, auto b) { return a.second < b.second; });
  return most->second > 0 ? most->first : 0;
}

/// The one that makes the most rows data. Where "1,5" could be one cell or two, it is two.
char choose_delimiter(const std::vector<Line>& lines, bool decimal_comma) {
  const char for_one_column = decimal_comma ? ';' : ',';
  char best = for_one_column;
  int best_score = 0;
  for (const char delimiter : {';', '\t', '|', for_one_column, ' '}) {
    const std::vector<Row> rows = split_rows(lines, delimiter);
    int score = 0;
    for (const Row& row : rows) {
      const bool single = row.width == 1 && row.empty_at_end == 0;
      if (!row.is_data() || (single && delimiter != for_one_column)) continue;
      score += row.fields[0].kind == Kind::text ? 1 : 2;
    }
    if (score > best_score) std::tie(best_score, best) = std::pair{score, delimiter};
  }
  return best;
}

/// Whether a row is data, sound or damaged, rather than a title or a header of names.
bool starts_data(const Row& row, Index width) {
  const Index known = std::ssize(row.fields);
  const auto marks = std::count_if(row.fields.begin(), row.fields.end(), [](const Field& field) {
    return field.kind == Kind::missing && (!field.text.empty() || field.quoted);
  });
  if (row.count(Kind::text) == 0 || 2 * row.numbers() > known) return true;
  if (row.width != width) return false;
  if (width == 1)
    return row.fields[0].text.find_first_not_of("+-.,0123456789") > 0 &&
           row.fields[0].text.find(' ') == std::string_view::npos;
  return row.numbers() > 0 && 2 * (row.numbers() + marks) >= known;
}

/// Whether the fields are whole numbers that count up by one; if so, from which.
std::optional<double> counts_from(std::span<const Field> fields) {
  for (std::size_t k = 0; k < fields.size(); ++k) {
    if (fields[k].kind != Kind::integer || fields[k].value != fields[0].value + static_cast<double>(k)) return {};
  }
  return fields.empty() ? std::nullopt : std::optional(fields[0].value);
}

bool is_numbering(std::span<const Field> fields) { return counts_from(fields) == 0 || counts_from(fields) == 1; }

std::vector<Field> first_column(Rows rows) {
  std::vector<Field> column;
  for (const Row& row : rows) column.push_back(row.fields[0]);
  return column;
}

/// Whether the rows start with names or dates, or all with an empty cell.
bool has_labels(Rows rows) {
  const auto all = [&](auto test) { return std::all_of(rows.begin(), rows.end(), test); };
  return all([](const Row& row) { return row.fields[0].kind == Kind::text; }) ||
         all([](const Row& row) { return row.fields[0].text.empty(); });
}

/// Whether any number from column `from` on is not written as a whole one.
bool has_fractions(Rows rows, Index from) {
  return std::any_of(rows.begin(), rows.end(), [=](const Row& row) {
    return std::any_of(row.fields.begin() + from, row.fields.end(),
                       [](const Field& f) { return f.kind == Kind::number; });
  });
}

class LayoutFinder {
 public:
  LayoutFinder(const TextFile& file, const TableHints& hints)
      : path_(file.path), hints_(hints), lines_(read_sample(file)) {
    layout_.delimiter = hints.delimiter ? *hints.delimiter : choose_delimiter(lines_, hints.decimal_comma);
    rows_ = split_rows(lines_, layout_.delimiter);
  }

  TableLayout find() {
    const Index width = layout_.width = usual_width(rows_);
    if (width == 0) refuse_without_numbers();
    while (!starts_data(body().front(), width) && !(body().front().is_data() && body().front().width == width))
      ++first_;
    if (first_ == 0 || !names_columns(rows_[first_ - 1])) first_ += is_header_of_numbers() ? 1 : 0;
    if (body().empty()) refuse("{}: has no row of numbers below its header", path_);
    layout_.start = body().front().place;
    layout_.index_column = width > 1 && (hints_.index_column ? *hints_.index_column : has_index());
    check_empty_columns();
    if (hints_.triplets && first_ > 0) check_order_of_triplets(rows_[first_ - 1]);
    if (layout_.delimiter == ',' && width == 2 && !hints_.delimiter) check_one_column();

    const Index above = layout_.start.line - 1;
    if (first_ > 0) note("skipped {} above the numbers: {}", counted(above, "line"), quote(line_of(rows_[first_ - 1])));
    if (first_ == 0 && above > 0) note("skipped {} above the numbers", counted(above, "empty or comment line"));
    if (layout_.index_column) note("skipped the first column, which labels the rows");
    if (!hints_.triplets && first_ > 0 && names_triplets(rows_[first_ - 1]))
      note("read it as a plain table; if each row is one entry of a sparse matrix, give --sparse-triplets");
    return layout_;
  }

 private:
  [[nodiscard]] Rows head() const { return Rows(rows_).first(first_); }
  [[nodiscard]] Rows body() const { return Rows(rows_).subspan(first_); }

  [[nodiscard]] std::string_view line_of(const Row& row) const {
    std::string_view text = std::find_if(lines_.begin(), lines_.end(), [&](const Line& line) {
                              return line.place.line == row.place.line;
                            })->text;
    skip_blanks(text);
    return text.substr(0, text.find_last_not_of(' ') + 1);
  }

  [[noreturn]] void refuse_without_numbers() const {
    if (rows_.empty()) refuse("{}: found no row of numbers", path_);
    const std::vector<Field>& fields = rows_.back().fields;
    const auto word =
        std::find_if(fields.rbegin(), fields.rend(), [](const Field& field) { return !field.is_number(); });
    refuse("{}:{}: found no row of numbers up to here; in this one, column {} is {}", path_, rows_.back().place.line,
           fields.rend() - word, quote(word->text));
  }

  [[nodiscard]] bool names_columns(const Row& row) const {
    return row.width == layout_.width && row.count(Kind::missing) == (row.fields[0].text.empty() ? 1 : 0);
  }

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    layout_.notes.push_back(path_ + ": " + fmt::format(format, std::forward<Args>(args)...));
  }

  /// Stops if the other reading is as likely as plain data, and else only mentions it.
  void doubt(bool likely, std::string_view what, std::string_view option) {
    const Index line = body().front().place.line;
    if (likely) refuse("{}:{}: ambiguous: {}; say which with {} yes or no", path_, line, what, option);
    note("{}; it was read as data, which {} yes would change", what, option);
  }

  /// pandas numbers the columns that have no names.
  bool is_header_of_numbers() {
    if (hints_.header || body().size() < 2) return hints_.header.value_or(false);
    const Row& top = body().front();
    const Rows rest = body().subspan(1);
    const std::span<const Field> fields(top.fields);
    const bool indexed = has_labels(rest) || is_numbering(first_column(rest));
    if (top.width == layout_.width - 1)
      return indexed && is_numbering(fields) && (top.width > 1 || fields[0].value == 0);
    if (top.width != layout_.width) return false;
    if (fields[0].text.empty() && !rest[0].fields[0].text.empty()) {
      return top.width > 1 && (has_labels(rest) || counts_from(fields.subspan(1)) == 0 ||
                               (indexed && (rest.size() > 2 || is_numbering(fields.subspan(1)))));
    }
    if (fields.back().quoted && fields.back().kind == Kind::integer && !rest[0].fields.back().quoted) return true;
    const bool labelled = fields[0].kind == Kind::text;
    const std::optional<double> from = counts_from(fields.subspan(labelled ? 1 : 0));
    const bool several = fields.size() > (labelled ? 2 : 1);
    const bool fractions = has_fractions(rest, 0);
    if ((from == 0 && (several || fractions)) || (from && labelled && several && fractions)) {
      doubt(several && fractions, fmt::format("{} may number the columns, or be data", quote(line_of(top))),
            "--header");
    }
    return false;
  }

  bool has_index() {
    if (hints_.triplets && layout_.width == 3) return false;
    const std::vector<Field> column = first_column(body());
    const Row& top = body().front();
    const auto has_corner = [&](const Row& row) { return names_columns(row) && row.fields[0].text.empty(); };
    if (has_labels(body()) && (column.size() > 1 || first_ > 0)) return true;
    if (std::any_of(head().begin(), head().end(), has_corner)) return true;
    const auto quoted_alone = [](const Row& row) { return row.fields[0].quoted && !row.fields.back().quoted; };
    if (top.fields[0].kind != Kind::number && std::all_of(body().begin(), body().end(), quoted_alone) &&
        (column.size() > 1 || first_ > 0))
      return true;  // as R writes the names of rows
    if (!is_numbering(column)) return false;

    const Row* header = first_ > 0 ? &rows_[first_ - 1] : nullptr;
    const bool named = header != nullptr && names_columns(*header);
    const bool one_short = header != nullptr && header->width == layout_.width - 1 && header->empty_at_end == 0;
    const auto names = {"index", "idx", "id", "row", "unnamed: 0"};
    if (named && hints_.triplets && lower_case(header->fields[0].text) == "row") return false;
    if (named && std::count(names.begin(), names.end(), lower_case(header->fields[0].text)) > 0) return true;
    if (one_short && header->count(Kind::text) == 0) return true;
    const bool from_zero = column[0].value == 0;
    const bool fractions = has_fractions(body(), 1);
    if (column.size() > (from_zero || one_short ? 1 : 2) && (fractions || named || one_short)) {
      doubt(fractions && (from_zero || one_short) && column.size() > 2,
            "the first column may number the rows, or be data", "--index-column");
    }
    return false;
  }

  static bool names_triplets(const Row& header) {
    if (header.width != 3 && header.width != 4) return false;
    const std::string first = lower_case(header.fields[0].text);
    const std::string second = lower_case(header.fields[1].text);
    return (first == "i" && second == "j") || (first.starts_with("row") && second.starts_with("col"));
  }

  void check_order_of_triplets(const Row& header) const {
    const std::size_t place = layout_.index_column && header.width == layout_.width ? 1 : 0;
    if (header.width < 3) return;
    const std::string name = lower_case(header.fields[place].text);
    for (const char* other : {"j", "col", "cols", "column", "columns", "v", "val", "value", "values", "data"}) {
      if (name != other) continue;
      refuse(
          "{0}:{1}: the header starts with {2}, and triplets start with the row; name the columns in that order, as in "
          "{0}:row,col,value",
          path_, header.place.line, quote(header.fields[place].text));
    }
  }

  void check_empty_columns() {
    const Row& top = body().front();
    if (top.empty_at_end == 0 || top.width != layout_.width) return;
    if (first_ > 0 && rows_[first_ - 1].width > top.width && rows_[first_ - 1].width <= top.width + top.empty_at_end) {
      refuse("{}:{}: column {} is empty, though the header names it", path_, top.place.line, top.width + 1);
    }
    note("skipped the empty cells at the ends of the rows");
  }

  /// "1,05" is more likely one number than two.
  void check_one_column() {
    bool likely = lower_case(path_).ends_with(".tsv");
    for (const Row& row : body()) {
      if (row.width != 2 || row.count(Kind::integer) != 2 || line_of(row).find_first_of(" \"") != std::string::npos)
        return;
      const std::string_view second = row.fields[1].text;
      if (second.starts_with('-')) return;
      likely = likely || row.fields[0].text == "-0" || (second.size() > 1 && second.starts_with('0')) ||
               (row.fields[0].text.size() <= 2 && second.size() >= 9);
    }
    if (likely) {
      refuse(
          "{}:{}: ambiguous: these may be two columns, or one with decimal commas; give --delimiter comma or "
          "--decimal-comma",
          path_, layout_.start.line);
    }
    if (first_ > 0 && rows_[first_ - 1].width == 1) note("read as two columns; for one, give --decimal-comma");
  }

  const std::string& path_;
  const TableHints& hints_;
  std::vector<Line> lines_;
  std::vector<Row> rows_;
  std::size_t first_ = 0;  // the first row of data
  TableLayout layout_;
};

}  // namespace

TableLayout find_table_layout(const TextFile& file, const TableHints& hints) {
  return LayoutFinder(file, hints).find();
}

}  // namespace startile::detail
