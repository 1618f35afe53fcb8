#include "data/io/matlab_writer.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "config/message.hpp"
#include "data/entry.hpp"
#include "data/io/matlab.hpp"
#include "data/io/matlab_check.hpp"
#include "data/io/output_file.hpp"

#ifdef STARTILE_WITH_MATIO
#include "data/io/matio_file.hpp"
#endif

namespace startile::detail {
namespace {

/// A matrix as MATLAB stores it: by columns, with the imaginary parts after the real ones.
template <class R>
struct MatlabArray {
  Index rows = 0;
  Index cols = 0;
  bool complex = false;
  std::vector<R> values{};
  /// Both are empty for a dense matrix.
  std::vector<std::uint32_t> starts{};
  std::vector<std::uint32_t> row_indices{};

  template <class T>
  void set(Index k, T value) {
    values[k] = real_part(value);
    if (complex) values[values.size() / 2 + k] = imaginary_part(value);
  }
};

#ifdef STARTILE_WITH_MATIO

/// "x" for x.mat, and "A" where the file's name is no identifier.
std::string variable_for(const std::string& path) {
  std::string stem = std::filesystem::path(path).stem();
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  return stem.size() < 64 && is_letter(stem[0]) && std::all_of(stem.begin(), stem.end(), is_allowed) ? stem : "A";
}

/// `bytes` is the size of its values and indices.
template <class R>
void write_with_matio(MatlabArray<R>& array, Index bytes, const std::string& path, const std::string& partial_path) {
  const bool is_hdf5 = bytes > INT32_MAX - 1024;  // the most that MATLAB reads in a variable of version 5
  const bool sparse = !array.starts.empty();
  mat_complex_split_t split{array.values.data(), array.values.data() + array.values.size() / 2};
  void* values = array.complex ? static_cast<void*>(&split) : array.values.data();
  const std::uint32_t count = sparse ? array.starts.back() : 0;
  mat_sparse_t csc{std::max(count, 1U),
                   array.row_indices.data(),
                   count,
                   array.starts.data(),
                   static_cast<std::uint32_t>(array.starts.size()),
                   count,
                   values};
  std::array sizes{static_cast<std::size_t>(array.rows), static_cast<std::size_t>(array.cols)};
  constexpr bool single = std::is_same_v<R, float>;

  MatioErrors errors;
  const MatioVariable variable(Mat_VarCreate(variable_for(path).c_str(),
                                             sparse   ? MAT_C_SPARSE
                                             : single ? MAT_C_SINGLE
                                                      : MAT_C_DOUBLE,
                                             single ? MAT_T_SINGLE : MAT_T_DOUBLE, 2, sizes.data(),
                                             sparse ? &csc : values,
                                             MAT_F_DONT_COPY_DATA | (array.complex ? MAT_F_COMPLEX : 0)));
  const std::string header = fmt::format("MATLAB {} MAT-file, written by Startile", is_hdf5 ? "7.3" : "5.0");
  MatioFile file(Mat_CreateVer(partial_path.c_str(), header.c_str(), is_hdf5 ? MAT_FT_MAT73 : MAT_FT_MAT5));
  const bool written = variable && file && Mat_VarWrite(file.get(), variable.get(), MAT_COMPRESSION_NONE) == 0 &&
                       Mat_Close(file.release()) == 0;
  if (const std::string cause = errors.take(); !written || !cause.empty())
    fail("{}: cannot write: {}", path, cause.empty() ? "matio failed" : cause);
  try {  // matio does not notice a write that falls short
    const InputFile result(partial_path);
    check_matlab_file(result);
    if (result.size() > 128 + bytes) return;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it speaks of the partial file
  }
  fail("{}: cannot write: not all of it reached the disk", path);
}

#else

template <class R>
void write_with_matio(MatlabArray<R>& /*array*/, Index /*bytes*/, const std::string& path,
                      const std::string& /*partial_path*/) {
  require_matio(path);
}

#endif

/// `array` has its values on rank 0.
template <class R>
void commit_matlab(const Communicator& world, MatlabArray<R>& array, const std::string& path) {
  const Index bytes = world.max(static_cast<Index>(array.values.size() * sizeof(R)) +
                                4 * (std::ssize(array.starts) + std::ssize(array.row_indices)));
  OutputFile file(world, path);
  file.reserve(bytes);  // for its message: matio starts the file anew
  world.together([&] {
    if (world.rank() == 0) write_with_matio(array, bytes, path, file.partial_path());
  });
  file.commit();
}

void require_room_for_matlab(Context& context, std::initializer_list<Index> counts, double bytes,
                             const std::string& path) {
  if (std::max(counts) > INT32_MAX)
    refuse("{}: matio cannot write more than {} rows, columns or nonzeros; use .npz or .mtx", path, INT32_MAX);
  context.memory().require(context.rank() == 0 ? bytes : 0, "writing " + path);
}

}  // namespace

template <Scalar T>
void write_matlab(Tiles<T>& tiles, const std::string& path) {
  Context& context = tiles.context();
  MatlabArray<Real<T>> array{tiles.rows().size(), tiles.cols().size(), is_complex<T>};
  require_room_for_matlab(context, {array.rows, array.cols},
                          static_cast<double>(array.rows) * static_cast<double>(array.cols) * sizeof(T), path);
  context.world().together([&] { array.values.resize(context.rank() == 0 ? array.rows * array.cols * parts<T> : 0); });
  for (Index j = 0; j < tiles.cols().count(); ++j) {
    for (Index i = 0; i < tiles.rows().count(); ++i) {
      const Index corner = tiles.rows().start(i) + tiles.cols().start(j) * array.rows;
      tiles.bring(i, j, 0);
      if (context.rank() == 0) {
        tiles(i, j).access(Access::read, [&](Block<T> tile) {
          for (int col = 0; col < tile.cols; ++col) {
            for (int row = 0; row < tile.rows; ++row) array.set(corner + row + col * array.rows, tile(row, col));
          }
        });
      }
      tiles.drop_copies(i, j);
    }
  }
  context.wait();  // which fails if the scratch disk lost a tile
  commit_matlab(context.world(), array, path);
}

template <Scalar T>
void write_matlab(const SparseRows<T>& matrix, const std::string& path) {
  const Communicator& world = matrix.context->world();
  const Csr<T>& own = matrix.own;
  const Index count = world.sum(own.entries());
  require_room_for_matlab(
      *matrix.context, {matrix.rows, matrix.cols, count},
      8.0 * static_cast<double>(matrix.cols) + static_cast<double>(count) * (sizeof(Entry) + 4 + 8 * parts<T>), path);
  std::vector<Batch> parcels(world.size());
  world.together([&] {
    parcels[0].reserve(own.entries());
    for (Index row = 0; row < own.rows(); ++row) {
      for (Index k = own.starts[row]; k < own.starts[row + 1]; ++k)
        parcels[0].push_back({own.first_row + row, own.columns[k], std::complex<double>(own.values[k])});
    }
  });
  parcels = world.exchange(std::move(parcels));

  // A counting sort by columns, which keeps the rows in order.
  MatlabArray<double> array{matrix.rows, matrix.cols, is_complex<T>};
  world.together([&] {
    if (world.rank() != 0) return;
    array.values.resize(count * parts<T>);
    array.row_indices.resize(count);
    array.starts.resize(matrix.cols + 1);
    for (const Batch& parcel : parcels) {
      for (const Entry& entry : parcel) ++array.starts[entry.col + 1];
    }
    std::partial_sum(array.starts.begin(), array.starts.end(), array.starts.begin());
    std::vector<std::uint32_t> next = array.starts;
    for (const Batch& parcel : parcels) {
      for (const auto& [row, col, value] : parcel) {
        array.row_indices[next[col]] = row;
        array.set(next[col]++, value);
      }
    }
  });
  commit_matlab(world, array, path);
}

#define INSTANTIATE(T)                                       \
  template void write_matlab(Tiles<T>&, const std::string&); \
  template void write_matlab(const SparseRows<T>&, const std::string&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
