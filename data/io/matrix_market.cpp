#include "data/io/matrix_market.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "data/io/number.hpp"

#include "data/io/text_scan.hpp"

namespace startile::detail {
namespace {

enum class Symmetry { general, symmetric, skew, hermitian };

struct Header {
  bool vector = false;
  bool coordinate = false;
  /// Numbers in a value: none for a pattern, two for a complex one.
  int parts = 1;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index cols = 1;
  Index entries = 0;
  TextPlace body;

  [[nodiscard]] int indices() const { return !coordinate ? 0 : vector ? 1 : 2; }
  /// In an array, the first row that a column stores, and the count of values before that column.
  [[nodiscard]] Index first_row(Index col) const {
    return symmetry == Symmetry::general ? 0 : symmetry == Symmetry::skew ? col + 1 : col;
  }
  [[nodiscard]] Index values_before(Index col) const {
    return symmetry == Symmetry::general ? col * rows : col * (rows - first_row(0)) - col * (col - 1) / 2;
  }
};

std::string_view take_word(std::string_view& line) {
  skip_blanks(line);
  const std::string_view word = line.substr(0, std::find_if(line.begin(), line.end(), is_blank) - line.begin());
  line.remove_prefix(word.size());
  return word;
}

template <class Value>
Value take_keyword(std::string_view& line, std::string_view what,
                   std::initializer_list<std::pair<const char*, Value>> choices) {
  const std::string_view word = take_word(line);
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (lower_case(word) == name) return value;
    names.emplace_back(name);
  }
  refuse_line("the banner's {} is {}; it must be one of {}", what, word.empty() ? "missing" : quote(word),
              format_list(names));
}

void parse_banner(std::string_view line, Header& header) {
  const std::string_view whole = line;
  const std::string mark = lower_case(take_word(line));
  if (mark != "%%matrixmarket" && mark != "%matrixmarket") {
    refuse_line("expected a banner such as '%%MatrixMarket matrix coordinate real general', not {}", quote(whole));
  }
  header.vector = take_keyword<bool>(line, "object", {{"matrix", false}, {"vector", true}});
  header.coordinate = take_keyword<bool>(line, "format", {{"coordinate", true}, {"array", false}});
  header.parts = take_keyword<int>(
      line, "field",
      {{"real", 1}, {"double", 1}, {"integer", 1}, {"unsigned-integer", 1}, {"complex", 2}, {"pattern", 0}});
  header.symmetry = take_keyword<Symmetry>(line, "symmetry",
                                           {{"general", Symmetry::general},
                                            {"symmetric", Symmetry::symmetric},
                                            {"skew-symmetric", Symmetry::skew},
                                            {"hermitian", Symmetry::hermitian}});
  if (header.vector && header.symmetry != Symmetry::general) refuse_line("a vector's symmetry must be general");
  if (!header.coordinate && header.parts == 0) refuse_line("an array cannot be a pattern");
}

void parse_sizes(std::string_view line, Header& header) {
  const auto malformed = [&header, whole = line] {
    refuse_line("expected the size line, '{}{}' in whole numbers from 0, not {}",
                header.vector ? "length" : "rows columns", header.coordinate ? " entries" : "", quote(whole));
  };
  const auto take_size = [&] {
    const std::string_view word = take_word(line);
    Index size = -1;
    if (std::from_chars(word.begin() + (word.starts_with('+') ? 1 : 0), word.end(), size).ptr != word.end() ||
        size < 0) {
      malformed();
    }
    return size;
  };
  header.rows = take_size();
  if (!header.vector) header.cols = take_size();
  if (header.coordinate) header.entries = take_size();
  if (!take_word(line).empty()) malformed();
  const double values = header.coordinate ? 0 : static_cast<double>(header.rows) * static_cast<double>(header.cols);
  if (std::max(header.rows, header.cols) > longest_side || values > 0x1p60) {
    refuse_line("{}x{} is beyond the size of any matrix", header.rows, header.cols);
  }
  if (header.symmetry != Symmetry::general && header.rows != header.cols) {
    refuse_line("a {}x{} matrix is not square, so its symmetry must be general", header.rows, header.cols);
  }
  if (!header.coordinate) header.entries = header.values_before(header.cols);
}

Header read_header(const TextFile& file) {
  Header header;
  bool has_banner = false;
  bool has_sizes = false;
  header.body = scan_head(file, [&](std::string_view line, TextPlace place) {
    if (place.offset > longest_head)
      refuse_line("the header is longer than the limit of {}", format_bytes(longest_head));
    skip_blanks(line);
    if (line.empty() || (has_banner && line.starts_with('%'))) return true;
    has_sizes = std::exchange(has_banner, true);
    has_sizes ? parse_sizes(line, header) : parse_banner(line, header);
    return !has_sizes;
  });
  if (!has_banner) refuse("{}: the file is empty", file.path);
  if (!has_sizes) refuse("{}:{}: the file ends before its size line", file.path, header.body.line - 1);
  return header;
}

/// The fast path, for a valid line of digits and finite numbers. Returns false for any other.
[[gnu::flatten]] inline bool parse_plain(const Header& header, std::string_view line, Entry& entry,
                                         RoundedIntegers& rounded) {
  const auto ends_word = [&line] {
    const bool ends = line.empty() || is_blank(line.front());
    skip_blanks(line);
    return ends;
  };
  const auto take_index = [&](Index size, Index& index) {
    std::uint64_t number = 0;
    line.remove_prefix(std::from_chars(line.begin(), line.end(), number).ptr - line.begin());
    index = static_cast<Index>(number - 1);
    return number - 1 < static_cast<std::uint64_t>(size) && ends_word();
  };
  entry = {0, 0, 1};
  skip_blanks(line);
  if (header.coordinate && !take_index(header.rows, entry.row)) return false;
  if (header.indices() > 1 && !take_index(header.cols, entry.col)) return false;
  for (int part = 0; part < header.parts; ++part) {
    double& value = reinterpret_cast<double*>(&entry.value)[part];
    const char* start = line.data();
    if (!take_plain_real(line, value)) return false;
    const std::string_view word(start, line.data());
    if (!ends_word()) return false;
    rounded.see(word, value);
  }
  return line.empty();
}

/// Turns lines into entries, on any number of threads.
class BodyParser {
 public:
  BodyParser(const Header& header, RoundedIntegers& rounded) : header_(header), rounded_(rounded) {}

  /// Returns the count of lines that had an entry. Those of an array still lack their positions and mirrors.
  Index parse(Lines& lines, Batch& result) {
    Batch batch = emptied(result);
    Index count = 0;
    const Header header = header_;
    for (std::string_view line; lines.next(line);) {
      Entry& entry = batch.emplace_back();
      if (!parse_plain(header, line, entry, rounded_) && !parse_any(line, entry)) {
        batch.pop_back();
        continue;
      }
      if (header.coordinate && header.symmetry != Symmetry::general) add_mirror(entry, batch);
      ++count;
    }
    result = std::move(batch);
    return count;
  }

  /// Gives positions to an array's values, of which `before` came earlier.
  void place(Batch& batch, Index before) {
    Index col = 0;
    for (Index beyond = header_.cols; beyond - col > 1;) {
      const Index middle = std::midpoint(col, beyond);
      (header_.values_before(middle) <= before ? col : beyond) = middle;
    }
    Index row = header_.first_row(col) + before - header_.values_before(col);
    const std::size_t count = batch.size();
    for (std::size_t k = 0; k < count; ++k) {
      batch[k].row = row;
      batch[k].col = col;
      add_mirror(batch[k], batch);
      if (++row == header_.rows) row = header_.first_row(++col);
    }
  }

  [[nodiscard]] Notes notes(const Communicator& ranks, const std::string& path) const {
    Notes notes = numbers_.notes(ranks, path);
    const bool below = ranks.any(below_);
    if (ranks.any(above_) && below) {
      notes.push_back(path +
                      ": the banner says that one triangle is stored, yet both have entries; each was mirrored "
                      "and added to the other side");
    }
    return notes;
  }

 private:
  [[nodiscard]] std::string expectation() const {
    return fmt::format("the banner calls for {} on each line", counted(header_.indices() + header_.parts, "number"));
  }

  /// Returns false for a line without an entry.
  [[gnu::noinline]] bool parse_any(std::string_view line, Entry& entry) {
    skip_blanks(line);
    if (line.empty() || line.front() == '%') return false;
    entry = {0, 0, 1};
    if (header_.indices() > 0) entry.row = take_index(line, header_.rows, "row");
    if (header_.indices() > 1) entry.col = take_index(line, header_.cols, "column");
    if (header_.parts > 0) entry.value.real(take_real(line));
    if (header_.parts > 1) entry.value.imag(take_real(line));
    skip_blanks(line);
    if (!line.empty() && line.front() != '%') refuse_line("{} is too much: {}", quote(line), expectation());
    return true;
  }

  /// MATLAB's `save -ascii` writes indices as 1.0000000e+00.
  Index take_index(std::string_view& line, Index size, const char* what) const {
    const std::string_view word = take_word(line);
    if (word.empty()) refuse_line("the {} index is missing: {}", what, expectation());
    const double index = NumberParser().real(word).value_or(NAN);
    if (index != std::floor(index)) refuse_line("{} is not a {} index", quote(word), what);
    if (index < 1 || index > static_cast<double>(size)) {
      refuse_line("{} index {} is out of range: indices count from 1, and the matrix has {}", what, word.substr(0, 40),
                  counted(size, what));
    }
    return static_cast<Index>(index) - 1;
  }

  double take_real(std::string_view& line) {
    const std::string_view word = take_word(line);
    if (word.empty()) refuse_line("a value is missing: {}", expectation());
    const std::optional<double> value = numbers_.real(word);
    if (!value) refuse_line("{} is not a number", quote(word));
    rounded_.see(word, *value);
    return *value;
  }

  void add_mirror(Entry entry, Batch& batch) {
    if (header_.symmetry == Symmetry::general || entry.row == entry.col) return;
    if (std::atomic<bool>& side = entry.row > entry.col ? below_ : above_; !side) side = true;
    if (header_.symmetry == Symmetry::skew) entry.value.real(-entry.value.real());
    if (header_.symmetry != Symmetry::symmetric && header_.parts == 2) entry.value.imag(-entry.value.imag());
    batch.push_back({entry.col, entry.row, entry.value});
  }

  const Header header_;
  RoundedIntegers& rounded_;
  NumberParser numbers_;
  std::atomic<bool> below_ = false;
  std::atomic<bool> above_ = false;
};

class MatrixMarketReader final : public EntryReader {
 public:
  MatrixMarketReader(const WorkerPool& pool, TextFile file) : pool_(pool), file_(std::move(file)) {
    file_.longest_line = Index{1} << 20U;
    double size = 0;
    pool.ranks().together([&] {
      header_ = read_header(file_);
      size = TextInput(file_).largest_size();
    });
    const auto entries = static_cast<double>(header_.entries);
    file_.most_bytes = static_cast<Index>(std::min(0x1p62, 4.0 * longest_head + 1024 * entries));
    file_.limit_reason = fmt::format("far beyond what {} can need", counted(header_.entries, "entry"));
    // A file too short for its entries is refused before anything is allocated, by counting those that it has.
    if (pool.ranks().any(2 * entries * (header_.indices() + header_.parts) > size)) {
      RoundedIntegers unused;
      read([](std::span<Batch>) {}, unused);
    }

    info_ = {header_.rows, header_.cols, header_.parts == 2 ? ScalarType::c128 : ScalarType::f64, header_.vector};
    if (header_.coordinate) info_.entries = header_.entries * (header_.symmetry == Symmetry::general ? 1 : 2);
  }

  [[nodiscard]] const MatrixInfo& info() const override { return info_; }

  Notes read(const EntrySink& sink, RoundedIntegers& rounded) const override {  // NOLINT(modernize-use-nodiscard)
    TextScan scan(pool_, file_, header_.body);
    BodyParser parser(header_, rounded);
    std::vector<Batch> batches(scan.pieces());
    while (scan.next([&](int k, Lines& lines) { return parser.parse(lines, batches[k]); })) {
      if (scan.records() > header_.entries || (scan.at_end() && scan.records() < header_.entries)) {
        refuse("{}:{}: {} {}, but line {} declares {}", file_.path, scan.last_line(),
               scan.at_end() ? "the file ends after" : "up to here there are", counted(scan.records(), "entry"),
               header_.body.line - 1, header_.entries);
      }
      pool_.together("place", header_.coordinate ? 0 : scan.pieces(),
                     [&](Index k) { parser.place(batches[k], scan.records_before(k)); });
      sink(batches);
    }
    return parser.notes(pool_.ranks(), file_.path);
  }

 private:
  const WorkerPool& pool_;
  TextFile file_;
  Header header_;
  MatrixInfo info_;
};

}  // namespace

std::unique_ptr<EntryReader> open_matrix_market(const WorkerPool& pool, TextFile file) {
  return std::make_unique<MatrixMarketReader>(pool, std::move(file));
}

}  // namespace startile::detail
