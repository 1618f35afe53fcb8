// Single precision is written with the digits of the double that it equals, so any reader gets the same value.
#include "data/io/writers.hpp"

#include <algorithm>

#include "config/message.hpp"
#include "data/io/matlab_writer.hpp"
#include "data/io/npz_writer.hpp"
#include "data/io/number.hpp"
#include "data/io/text_output.hpp"

namespace startile::detail {
namespace {

/// Values in one piece of text.
constexpr Index piece_values = Index{1} << 15U;

template <Scalar T>
std::string banner(std::string_view format) {
  return fmt::format("%%MatrixMarket matrix {} {} general\n", format, is_complex<T> ? "complex" : "real");
}

/// A complex one is "1.0 2.0" in Matrix Market, and "1.0+2.0j" in a table.
template <Scalar T>
void append_value(std::string& text, T value, bool in_table) {
  append_real(text, real_part(value));
  if constexpr (is_complex<T>) {
    if (!in_table || !std::signbit(value.imag())) text += in_table ? '+' : ' ';
    append_real(text, value.imag());
    if (in_table) text += 'j';
  }
}

/// A file goes along lines of the matrix: a table along its rows, and Matrix Market along its columns.
template <Scalar T>
class DenseTextWriter {
 public:
  DenseTextWriter(Tiles<T>& tiles, Format format)
      : table_(format != Format::matrix_market),
        separator_(format == Format::csv   ? ','
                   : format == Format::tsv ? '\t'
                   : format == Format::txt ? ' '
                                           : '\n'),
        lines_(tiles, table_ ? Op::none : Op::transpose),
        context_(tiles.context()) {}

  void write(TextOutput& out) const {
    const Index round_values = 32 * piece_values * context_.ranks();
    const Index step = std::max<Index>(1, round_values / std::max<Index>(1, lines_.cols().size()));
    for (Index band = 0; band < lines_.rows().count(); ++band) {
      for (Index first = 0; first < lines_.rows().extent(band); first += step) {
        const Index count = std::min(step, lines_.rows().extent(band) - first);
        std::vector<TextOutput::Piece> pieces;
        context_.world().together([&] {
          for (Index across = 0; across < lines_.cols().count(); ++across)
            format_tile(band, across, first, count, pieces);
        });
        out.append(count * lines_.cols().count(), std::move(pieces));
      }
    }
  }

 private:
  /// Adds a piece for each of `count` lines of a tile, if this rank owns it.
  void format_tile(Index band, Index across, Index first, Index count, std::vector<TextOutput::Piece>& pieces) const {
    const Tile<T> tile = lines_(band, across);
    if (tile.owner() != context_.rank()) return;
    const Index length = tile.cols();
    const Index step = std::max<Index>(1, piece_values / 4 / length);
    const std::size_t before = pieces.size();
    pieces.resize(before + count);
    const bool stays_blank = tile.store->is_blank(tile.i, tile.j);
    tile.store->bring(tile.i, tile.j, context_.rank());
    tile.access(Access::read, [&](Block<T> block) {
      context_.pool().for_each("format", ceil_div(count, step), [&](Index part) {
        for (Index line = part * step; line < std::min(count, (part + 1) * step); ++line) {
          std::string text;
          for (Index k = 0; k < length; ++k) {
            append_value(text, table_ ? block(first + line, k) : block(k, first + line), table_);
            text += separator_;
          }
          if (across + 1 == lines_.cols().count()) text.back() = '\n';
          pieces[before + line] = {line * lines_.cols().count() + across, std::move(text)};
        }
      });
    });
    if (stays_blank) tile.discard();
  }

  bool table_;
  char separator_;
  TileView<T> lines_;
  Context& context_;
};

template <Scalar T>
std::string format_entries(const Csr<T>& csr, Index begin, Index end) {
  std::string text;
  Index row = std::upper_bound(csr.starts.begin(), csr.starts.end(), begin) - csr.starts.begin() - 1;
  for (Index k = begin; k < end; ++k) {
    while (csr.starts[row + 1] <= k) ++row;
    for (const Index index : {csr.first_row + row, csr.columns[k]}) {
      append_integer(text, index + 1);
      text += ' ';
    }
    append_value(text, csr.values[k], false);
    text += '\n';
  }
  return text;
}

/// A rank's place in the file depends on the length of all text before it, so each formats its whole share first.
template <Scalar T>
void write_coordinates(const SparseRows<T>& matrix, const std::string& path) {
  Context& context = *matrix.context;
  const Index entries = matrix.own.entries();
  context.memory().require(static_cast<double>(entries) * (24 + 32 * parts<T>), "the text of " + path);
  TextOutput out(context.pool(), path);
  out.append(banner<T>("coordinate") +
             fmt::format("{} {} {}\n", matrix.rows, matrix.cols, context.world().sum(entries)));
  std::vector<TextOutput::Piece> pieces(ceil_div(entries, piece_values));
  const std::vector<Index> places = context.world().running_sums(std::ssize(pieces));
  context.pool().together("format", std::ssize(pieces), [&](Index k) {
    pieces[k] = {places[context.rank()] + k,
                 format_entries(matrix.own, k * piece_values, std::min(entries, (k + 1) * piece_values))};
  });
  out.append(places.back(), std::move(pieces));
  out.commit();
}

template <Scalar T>
void write_csr_archive(const SparseRows<T>& matrix, const std::string& path) {
  const Communicator& world = matrix.context->world();
  const Csr<T>& own = matrix.own;
  const std::vector<Index> before = world.running_sums(own.entries());
  const NpyType integer{'i', sizeof(Index)};
  OutputFile file(world, path);
  NpzWriter archive(file, world,
                    {{"format", {'S', 3}, {}},
                     {"shape", integer, {2}},
                     {"indptr", integer, {matrix.rows + 1}},
                     {"indices", integer, {before.back()}},
                     {"data", npy_type_of<T>, {before.back()}}});
  const auto write = [&](std::size_t array, Index first, const auto& values) {
    constexpr Index size = sizeof values[0];
    file.write(archive.start(array) + first * size,
               {reinterpret_cast<const char*>(values.data()), values.size() * size});
  };
  world.together([&] {
    if (world.rank() == 0) write(0, 0, std::string_view("csr"));
    if (world.rank() == 0) write(1, 0, std::array{matrix.rows, matrix.cols});
    Buffer<Index> starts(own.starts.begin(), own.starts.end() - (world.rank() + 1 < world.size() ? 1 : 0));
    for (Index& start : starts) start += before[world.rank()];
    write(2, own.first_row, starts);
    write(3, before[world.rank()], own.columns);
    write(4, before[world.rank()], own.values);
  });
  archive.finish();
  file.commit();
}

}  // namespace

template <Scalar T>
void write_dense_text(Tiles<T>& tiles, const std::string& path) {
  const Format format = format_of(path);
  const Index rows = tiles.rows().size();
  const Index cols = tiles.cols().size();
  if (format != Format::matrix_market && (rows == 0 || cols == 0)) {
    refuse("{}: a table cannot tell the shape of a {}x{} matrix; use .npy or .mtx", path, rows, cols);
  }
  TextOutput out(tiles.context().pool(), path);
  if (format == Format::matrix_market) out.append(banner<T>("array") + fmt::format("{} {}\n", rows, cols));
  if (rows > 0 && cols > 0) DenseTextWriter<T>(tiles, format).write(out);
  tiles.context().wait();  // which fails if the scratch disk lost a tile
  out.commit();
}

template <Scalar T>
void write_sparse(const SparseRows<T>& matrix, const std::string& path) {
  const Format format = format_of(path);
  if (format == Format::matlab) return write_matlab(matrix, path);
  format == Format::npz ? write_csr_archive(matrix, path) : write_coordinates(matrix, path);
}

#define INSTANTIATE(T)                                           \
  template void write_dense_text(Tiles<T>&, const std::string&); \
  template void write_sparse(const SparseRows<T>&, const std::string&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
