#include "data/io/npy.hpp"

#include <algorithm>
#include <vector>

#include "config/message.hpp"
#include "data/entry.hpp"
#include "data/transpose.hpp"

namespace startile::detail {
namespace {

/// A file holds lines of `stride` values: rows in C order, columns in Fortran order. A tile has `length` of the values
/// in each of its lines, and goes through a buffer a batch of lines at a time.
struct StoredLines {
  Index first_value;
  Index stride;
  int length;
  int count;

  [[nodiscard]] int batch() const { return std::min(count, std::max(8, (1 << 15) / length)); }

  /// Calls move(position in the file, position in the buffer, how many), all in values, for each contiguous run.
  template <class Move>
  void for_each_run(int first_line, int lines, Move move) const {
    const int runs = length == stride ? 1 : lines;
    const Index values = Index{length} * lines / runs;
    for (int run = 0; run < runs; ++run) move(first_value + (first_line + run) * stride, run * values, values);
  }
};

}  // namespace

MatrixInfo describe_npy(const NpyHeader& header, Index available, std::string_view name) {
  const std::vector<Index>& shape = header.shape;
  MatrixInfo info{shape.empty() ? 1 : shape[0], shape.size() < 2 ? 1 : shape[1], scalar_type_for(header.type, name),
                  shape.size() < 2};
  if (shape.size() > 2) refuse("{}: has {} dimensions, and a matrix has one or two", name, shape.size());
  if (std::max(info.rows, info.cols) > longest_side) refuse("{}: a matrix cannot be {}x{}", name, info.rows, info.cols);
  const Index needed = header.size + header.count() * header.type.size;
  if (available < needed) {
    refuse("{}: truncated: {}x{} values need {} bytes, and there are {}", name, info.rows, info.cols, needed,
           available);
  }
  if (available > needed) {
    info.notes.push_back(fmt::format("{}: skipped {} bytes after the first array", name, available - needed));
  }
  return info;
}

NpyReader::NpyReader(std::string path)
    : file_(std::move(path)),
      header_(parse_npy_header(file_.read_some(0, longest_npy_header), file_.path())),
      info_(describe_npy(header_, file_.size(), file_.path())) {}

template <Scalar T>
void NpyReader::read(Index top, Index left, Block<T> tile) const {
  const bool by_columns = header_.fortran_order || info_.cols == 1;
  const StoredLines lines = by_columns ? StoredLines{left * info_.rows + top, info_.rows, tile.rows, tile.cols}
                                       : StoredLines{top * info_.cols + left, info_.cols, tile.cols, tile.rows};
  const int size = header_.type.size;
  const bool as_stored = header_.type == npy_type_of<T>;
  std::vector<T> values(Index{lines.batch()} * lines.length);
  std::vector<char> raw(as_stored ? 0 : values.size() * size);
  char* buffer = as_stored ? reinterpret_cast<char*>(values.data()) : raw.data();

  for (int first = 0; first < lines.count; first += lines.batch()) {
    const int count = std::min(lines.batch(), lines.count - first);
    lines.for_each_run(first, count, [&](Index in_file, Index in_buffer, Index run) {
      file_.read(header_.size + in_file * size, std::span(buffer + in_buffer * size, run * size));
    });
    if (!as_stored)
      decode_npy(header_.type, buffer, std::span(values).first(Index{count} * lines.length), file_.path());
    const Block<const T> batch{values.data(), lines.length, count, lines.length};
    if (by_columns) {
      for (int j = 0; j < count; ++j) std::copy_n(&batch(0, j), tile.rows, &tile(0, first + j));
    } else {
      copy_transposed(batch, {&tile(first, 0), count, tile.cols, tile.ld});
    }
  }
}

void NpyReader::find_rounded(const WorkerPool& pool, RoundedIntegers& rounded) const {
  if (!may_be_rounded(header_.type)) return;
  constexpr Index piece = Index{1} << 18U;
  const Index bytes = header_.count() * header_.type.size;
  const Index share = ceil_div(bytes, piece * pool.ranks().size());
  pool.together("scan", share, [&](Index k) {
    const Index begin = (pool.ranks().rank() * share + k) * piece;
    const Index count = std::clamp<Index>(bytes - begin, 0, piece);
    detail::find_rounded(header_.type, file_.read_some(header_.size + begin, count), rounded);
  });
}

Index start_npy(OutputFile& file, const Communicator& ranks, const NpyType& type, const std::vector<Index>& shape) {
  const std::string header = format_npy_header(type, shape);
  file.reserve(std::ssize(header) + NpyHeader{type, false, shape}.count() * type.size);
  ranks.together([&] {
    if (ranks.rank() == 0) file.write(0, header);
  });
  return std::ssize(header);
}

template <Scalar T>
void write_npy_tile(const OutputFile& file, Index start, Index cols, Index top, Index left, Block<const T> tile) {
  const StoredLines lines{top * cols + left, cols, tile.cols, tile.rows};
  std::vector<T> values(Index{lines.batch()} * lines.length);
  for (int first = 0; first < lines.count; first += lines.batch()) {
    const int count = std::min(lines.batch(), lines.count - first);
    copy_transposed<T>({&tile(first, 0), count, tile.cols, tile.ld}, {values.data(), tile.cols, count, tile.cols});
    lines.for_each_run(first, count, [&](Index in_file, Index in_buffer, Index run) {
      file.write(start + in_file * static_cast<Index>(sizeof(T)),
                 std::span(reinterpret_cast<const char*>(&values[in_buffer]), run * sizeof(T)));
    });
  }
}

#define INSTANTIATE(T)                                         \
  template void NpyReader::read(Index, Index, Block<T>) const; \
  template void write_npy_tile(const OutputFile&, Index, Index, Index, Index, Block<const T>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
