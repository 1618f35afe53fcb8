#include <algorithm>

#include "config/message.hpp"
#include "data/io/format.hpp"
#include "data/io/matrix_market.hpp"
#include "data/io/npy.hpp"
#include "data/io/npz.hpp"
#include "data/io/table.hpp"
#include "data/sparse/sparse_assembly.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "tasks/dense/scatter.hpp"
#include "tasks/files/files.hpp"
#include "tasks/submit/submit.hpp"

namespace startile {
namespace detail {
namespace {

void check_single_precision(const Batch& batch, const std::string& path) {
  for (const auto& [row, col, value] : batch) {
    for (const double part : {value.real(), value.imag()}) {
      if (!is_finite(part) || is_finite(static_cast<float>(part))) continue;
      refuse("{}: the value {} in row {}, column {} is beyond the range of single precision", path, part, row + 1,
             col + 1);
    }
  }
}

}  // namespace

MatrixFile::MatrixFile(const Runtime& runtime, std::string path, const TableHints& hints)
    : context_(runtime.context()), path_(std::move(path)) {
  const Communicator& world = context_->world();
  const Format format = format_of(path_);
  Index size = 0;
  world.together([&] { size = InputFile(path_).size(); });
  if (world.min(size) != world.max(size)) refuse("{}: the ranks see different files under this name", path_);

  const double memory = context_->memory().total();
  if (format == Format::npy) {
    world.together([&] { npy_ = std::make_shared<NpyReader>(path_); });
  } else if (format == Format::npz) {
    entries_ = open_npz(context_->pool(), path_, memory);
  } else if (format == Format::matrix_market) {
    entries_ = open_matrix_market(context_->pool(), {path_});
  } else {
    entries_ = open_table(context_->pool(), {path_}, hints, memory);
  }
  info_ = npy_ ? npy_->info() : entries_->info();
  const std::string shape = fmt::format("{}x{} {}", info_.rows, info_.cols, name_of(*info_.type));
  if (world.any(world.broadcast(shape) != shape)) refuse("{}: the ranks see different files under this name", path_);
  tell_once(info_.notes);
}

void MatrixFile::tell_once(const Notes& notes) const {
  for (const std::string& note : notes) {
    if (context_->rank() != 0 || std::find(told_.begin(), told_.end(), note) != told_.end()) continue;
    tell(told_.emplace_back(note));
  }
}

void MatrixFile::turn_vector() {
  std::swap(info_.rows, info_.cols);
  turned_ = !turned_;
  if (npy_) npy_->turn_vector();
}

template <Scalar T, class Owner, class Take>
void MatrixFile::deliver(const Owner& owner, const Take& take) const {
  if (!is_complex<T> && has_imaginary_part(*info_.type)) {
    refuse("{}: holds complex numbers, which a real type cannot take", path_);
  }
  const Communicator& world = context_->world();
  constexpr bool single = sizeof(Real<T>) < sizeof(double);
  const auto sink = [&](std::span<Batch> batches) {
    context_->pool().together("prepare", single || turned_ ? std::ssize(batches) : 0, [&](Index k) {
      if (single) check_single_precision(batches[k], path_);
      if (!turned_) return;
      for (Entry& entry : batches[k]) std::swap(entry.row, entry.col);
    });
    std::vector<Batch> received;
    if (world.size() > 1) batches = received = send_to_owners(world, batches, owner);
    world.together([&] { take(batches); });
  };
  RoundedIntegers rounded;
  tell_once(entries_->read(sink, rounded));
  tell_once(rounded.notes(world, path_, single));
}

template <Scalar T>
TileLoader<T> MatrixFile::tile_loader() const {
  if (!npy_) return {};
  RoundedIntegers rounded;  // found now, since tiles are read by one rank each, at any time
  npy_->find_rounded(context_->pool(), rounded);
  tell_once(rounded.notes(context_->world(), path_, sizeof(Real<T>) < sizeof(double)));
  return [npy = npy_](const Tile<T>& tile) {
    const auto read = [npy, top = tile.store->rows().start(tile.i),
                       left = tile.store->cols().start(tile.j)](Out<T> entries) { npy->read<T>(top, left, entries); };
    submit_on_host<Out<T>>("read", read, tile);
  };
}

template <Scalar T>
void MatrixFile::load_into(Matrix<T>& matrix) const {
  Tiles<T>& tiles = matrix.tiles();
  if (npy_) {
    load_tiles(tiles, tile_loader<T>());
    return context_->wait();
  }
  TileScatter<T> scatter(tiles);
  deliver<T>([&](const Entry& entry) { return scatter.owner(entry); }, [&](auto batches) { scatter.add(batches); });
  context_->wait();
}

template <Scalar T>
SparseRows<T> MatrixFile::load_rows() const {
  const Index ranks = context_->ranks();
  const Index share = std::max<Index>(1, ceil_div(info_.rows, ranks));
  const auto first_row = [&](Index rank) { return std::min(rank * share, info_.rows); };
  const double entries = static_cast<double>(*info_.entries) / static_cast<double>(ranks);
  context_->memory().require(SparseAssembly<T>::peak_bytes(static_cast<double>(share), entries),
                             fmt::format("{} ({}x{}, sparse)", path_, info_.rows, info_.cols));
  SparseAssembly<T> assembly(context_->pool(), first_row(context_->rank()), first_row(context_->rank() + 1));
  deliver<T>([&](const Entry& entry) { return entry.row / share; }, [&](auto batches) { assembly.add(batches); });
  SparseRows<T> matrix{context_, info_.rows, info_.cols};
  context_->world().together([&] { matrix.own = assembly.finish(); });
  return matrix;
}

}  // namespace detail

template <Scalar T>
Matrix<T> load(const Runtime& runtime, const std::string& path, const Layout& layout) {
  const detail::MatrixFile file(runtime, path);
  Matrix<T> matrix(runtime, file.info().rows, file.info().cols, layout);
  file.load_into(matrix);
  return matrix;
}

template <Scalar T>
MatrixSource<T> source_of(const Runtime& runtime, const std::string& path) {
  return detail::source_from<T>(detail::MatrixFile(runtime, path));
}

template <Scalar T>
SparseMatrix<T> load_sparse(const Runtime& runtime, const std::string& path, Index tile) {
  const detail::MatrixFile file(runtime, path);
  if (!file.info().entries) detail::refuse("{}: holds a dense matrix, which startile::load reads", path);
  return SparseMatrix<T>(cut_into_blocks(file.load_rows<T>(), tile));
}

#define INSTANTIATE(T)                                                             \
  template MatrixSource<T> source_of(const Runtime&, const std::string&);          \
  template SparseMatrix<T> load_sparse(const Runtime&, const std::string&, Index); \
  template detail::TileLoader<T> detail::MatrixFile::tile_loader() const;          \
  template void detail::MatrixFile::load_into(Matrix<T>&) const;                   \
  template detail::SparseRows<T> detail::MatrixFile::load_rows() const;            \
  template Matrix<T> load(const Runtime&, const std::string&, const Layout&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
