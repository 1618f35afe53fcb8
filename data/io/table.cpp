#include "data/io/table.hpp"

#include <algorithm>

#include "data/io/table_cells.hpp"
#include "data/io/table_columns.hpp"

namespace startile::detail {
namespace {

/// What the cells of a whole file show, on any number of threads.
struct Findings {
  std::atomic<bool> complex = false;
  std::atomic<bool> point = false;
  std::atomic<bool> comma = false;
  std::atomic<bool> comma_that_cannot_group = false;

  void add(std::string_view text, const CellValue& cell) {
    const auto raise = [](std::atomic<bool>& flag, auto test) {
      if (!flag && test()) flag = true;
    };
    const auto has = [&](char mark) { return text.find(mark) != std::string_view::npos; };
    raise(complex, [&] { return cell.is_complex; });
    raise(point, [&] { return has('.'); });
    raise(comma, [&] { return has(','); });
    raise(comma_that_cannot_group, [&] { return comma && has(',') && !may_be_grouped(text); });
  }
};

class TableReader final : public EntryReader {
 public:
  TableReader(const WorkerPool& pool, TextFile file, const TableHints& hints, double memory, const CellCheck& check)
      : pool_(pool), file_(std::move(file)), indices_(hints.triplets ? 2 : 0) {
    const Communicator& ranks = pool.ranks();
    constexpr Index longest_line = Index{64} << 20U;
    file_.longest_line = longest_line;
    file_.limit_reason = "far beyond what its values can need";
    ranks.together(
        [&] { layout_ = hints.columns.empty() ? find_table_layout(file_, hints) : find_named_columns(file_, hints); });
    if (hints.triplets && layout_.columns() != 3 && layout_.columns() != 4) {
      refuse("{}: has {}, and triplets are row, column, value, and perhaps an imaginary part", file_.path,
             counted(layout_.columns(), "column"));
    }

    Findings found;
    NumberParser numbers;
    TextScan scan(pool_, file_, layout_.start);
    const auto note = [&](Index /*row*/, Index col, std::string_view text, const CellValue& cell) {
      found.add(text, cell);
      if (check) check(col, text, cell.value);
    };
    for (double values = 0;;) {
      // Whatever has come so far, a compressed file may hold one more round of text that has no values.
      file_.most_bytes = static_cast<Index>(std::min(0x1p62, 2.0 * longest_line + 1024 * values)) + scan.round_bytes();
      if (!scan.next([&](int /*piece*/, Lines& lines) { return parse(lines, numbers, note); })) break;
      values = static_cast<double>(scan.records()) * static_cast<double>(layout_.width);
      if (static_cast<double>(scan.records()) * static_cast<double>(layout_.columns()) * sizeof(float) > memory) {
        fail("not enough memory: {} has more than {:.0f} values, and {} are free", file_.path, values,
             format_bytes(memory));
      }
    }
    info_ = {
        scan.records(), layout_.columns(), ranks.any(found.complex) ? ScalarType::c128 : ScalarType::f64, false, {},
        layout_.notes};
    const Index skipped = scan.last_line() + 1 - layout_.start.line - info_.rows;
    if (skipped > 0) info_.notes.push_back(file_.path + ": skipped " + counted(skipped, "empty or comment line"));
    if (!ranks.any(found.comma)) return;

    if (ranks.any(found.point)) {
      refuse_first([](std::string_view text) { return text.find(',') != std::string_view::npos; },
                   "has a comma where other numbers have a point; use one decimal mark, and none for thousands");
    }
    if (!ranks.any(found.comma_that_cannot_group) && layout_.delimiter != ';' && !hints.decimal_comma) {
      refuse_first(may_be_grouped, "is ambiguous; remove the commas if they mark thousands, or give --decimal-comma");
    }
    info_.notes.push_back(file_.path + ": read commas as decimal marks");
  }

  [[nodiscard]] const MatrixInfo& info() const override { return info_; }

  Notes read(const EntrySink& sink, RoundedIntegers& rounded) const override {  // NOLINT(modernize-use-nodiscard)
    NumberParser numbers;
    TextScan scan(pool_, file_, layout_.start);
    std::vector<Batch> batches(scan.pieces());
    const auto parse_piece = [&](int k, Lines& lines) {
      Batch batch = emptied(batches[k]);
      const Index rows = parse(lines, numbers, [&](Index row, Index col, std::string_view text, const CellValue& cell) {
        if (col >= indices_) rounded.see(text, cell.value.real());
        batch.push_back({row, col, cell.value});
      });
      batches[k] = std::move(batch);
      return rows;
    };
    while (scan.next(parse_piece)) {
      if (scan.records() > info_.rows || (scan.at_end() && scan.records() < info_.rows)) {
        refuse("{}: the file changed while it was being read", file_.path);
      }
      for (int k = 0; k < scan.pieces(); ++k) {
        for (Entry& entry : batches[k]) entry.row += scan.records_before(k);
      }
      sink(batches);
    }
    return numbers.notes(pool_.ranks(), file_.path);
  }

 private:
  /// Calls take(row among these lines, column, text, value) for each number, and returns the count of rows.
  template <class Take>
  Index parse(Lines& lines, NumberParser& numbers, const Take& take) const {
    const Index first = layout_.index_column ? 1 : 0;
    std::vector<Cell> cells;
    Index rows = 0;
    for (std::string_view line; lines.next(line);) {
      if (line.starts_with("# name: ")) refuse_line("a second Octave variable; save one to a file");
      if (is_remark(line)) continue;
      const int empty_at_end = split_cells(line, layout_.delimiter, cells);
      if (cells.empty()) continue;
      if (std::ssize(cells) < layout_.width) cells.resize(std::min(layout_.width, std::ssize(cells) + empty_at_end));
      const auto take_cell = [&](Index place, Index col) {
        const std::optional<CellValue> cell = parse_cell(cells[place].text, numbers);
        if (!cell) refuse_cell(place, cells[place].text);
        take(rows, col, cells[place].text, *cell);
      };
      for (Index place = first; layout_.picked.empty() && place < std::ssize(cells); ++place)
        take_cell(place, place - first);
      if (std::ssize(cells) != layout_.width) {
        const bool perhaps_decimal = layout_.delimiter == ',' && std::max(std::ssize(cells), layout_.width) == 2;
        refuse_line("the row has {}, and the others have {}{}", counted(std::ssize(cells), "cell"), layout_.width,
                    perhaps_decimal ? "; if the commas are decimal marks, give --decimal-comma" : "");
      }
      for (Index col = 0; col < std::ssize(layout_.picked); ++col) take_cell(layout_.picked[col], col);
      ++rows;
    }
    return rows;
  }

  [[noreturn]] static void refuse_cell(Index col, std::string_view text) {
    if (is_missing(text)) {
      refuse_line("column {} is empty{}; write 0 or nan for a missing value", col + 1,
                  text.empty() ? "" : " (" + quote(text) + ")");
    }
    const bool grouped = text.find(',') != nowhere && text.find_first_not_of("+-0123456789.,' \xc2\xa0") == nowhere;
    refuse_line("{} in column {} is not a number{}", quote(text), col + 1,
                grouped ? "; remove the thousands separators" : "");
  }

  void refuse_first(bool (*is_wrong)(std::string_view), std::string_view cause) const {
    NumberParser numbers;
    TextScan scan(pool_, file_, layout_.start);
    const auto check = [&](Index /*row*/, Index /*col*/, std::string_view text, const CellValue& /*cell*/) {
      if (is_wrong(text)) refuse_line("{} {}", quote(text), cause);
    };
    while (scan.next([&](int /*piece*/, Lines& lines) { return parse(lines, numbers, check); })) {
    }
  }

  const WorkerPool& pool_;
  TextFile file_;
  Index indices_;  // the columns before those of values
  TableLayout layout_;
  MatrixInfo info_;
};

}  // namespace

std::unique_ptr<EntryReader> open_table(const WorkerPool& pool, TextFile file, const TableHints& hints, double memory,
                                        const CellCheck& check) {
  return std::make_unique<TableReader>(pool, std::move(file), hints, memory, check);
}

}  // namespace startile::detail
