#include <algorithm>
#include <filesystem>

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "data/io/format.hpp"
#include "data/io/intercept.hpp"
#include "data/io/matlab.hpp"
#include "data/io/matrix_market.hpp"
#include "data/io/npy.hpp"
#include "data/io/npz.hpp"
#include "data/io/petsc.hpp"
#include "data/io/triplets.hpp"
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

FileRequest request_from(const LoadOptions& options, const std::string& role, TableHints table) {
  if (options.index_base.value_or(0) != 0 && options.index_base != 1) refuse("index_base must be 0 or 1");
  table.triplets = options.sparse_triplets;
  table.index_base = options.index_base;
  return {.table = std::move(table), .wish = {role}, .intercept = options.intercept};
}

MatrixFile::MatrixFile(const Runtime& runtime, const std::string& name, const FileRequest& request)
    : context_(runtime.context()), name_(name), file_(split_file_name(name)), intercept_(request.intercept) {
  const Communicator& world = context_->world();
  const std::string& path = file_.path;
  const auto require_same = [&](const std::string& found) {
    if (world.any(world.broadcast(found) != found)) refuse("{}: the ranks see different files under this name", name);
  };
  Format format{};
  Index size = 0;
  world.together([&] {
    const InputFile file(path);
    format = format_of(file);
    size = file.size();
  });
  require_same(fmt::format("{} {} {}", file_.part, size, static_cast<int>(format)));
  if (request.table.triplets && !is_table(format))
    refuse("{}: triplets are read from a .csv, .tsv or .txt table", path);

  const double memory = context_->memory().total();
  Wish wish = request.wish;
  std::error_code ignored;
  const MatrixFile* first = request.matrix;
  if (first != nullptr && first->arrays_ &&
      !world.any(!std::filesystem::equivalent(path, first->file_.path, ignored))) {
    arrays_ = first->arrays_;
    wish.matrix = first->array_;
  } else if (format == Format::npz) {
    arrays_ = open_npz(context_->pool(), path, memory);
  } else if (format == Format::matlab) {
    arrays_ = open_matlab(context_->pool(), path);
  } else if (format == Format::petsc) {
    arrays_ = open_petsc(context_->pool(), path);
  }
  if (arrays_) {
    world.together([&] { choose(wish); });
    require_same(std::to_string(array_));
    entries_ = arrays_->open(array_);
  } else if (is_table(format)) {
    TableHints hints = request.table;
    hints.columns = file_.part;
    entries_ = hints.triplets ? open_triplets(context_->pool(), {path}, hints, memory)
                              : open_table(context_->pool(), {path}, hints, memory);
  } else if (!file_.part.empty()) {
    refuse("{}: holds one matrix, so {} picks nothing", path, quote(":" + file_.part));
  } else if (format == Format::npy) {
    world.together([&] { npy_ = std::make_shared<NpyReader>(path); });
  } else {
    entries_ = open_matrix_market(context_->pool(), {path});
  }
  info_ = npy_ ? npy_->info() : entries_->info();
  require_same(fmt::format("{}x{} {}", info_.rows, info_.cols, name_of(*info_.type)));
  tell_once(info_.notes);
  if (!intercept_) return;
  if (info_.cols == longest_side) refuse("{}: has too many columns to take one more", name_);
  info_ = with_intercept(info_);
  if (entries_) entries_ = with_intercept(world, entries_);
}

void MatrixFile::choose(const Wish& wish) {
  const std::vector<NamedArray>& arrays = arrays_->arrays();
  if (!file_.part.empty()) {
    array_ = find_array(file_.path, arrays, file_.part);
    return;
  }
  Notes notes;
  array_ = choose_array(file_.path, arrays, wish, notes);
  if (arrays.size() > 1 && !arrays[array_].name.empty()) name_ += ":" + arrays[array_].name;
  tell_once(notes);
}

std::optional<std::string> MatrixFile::path_of_right_side() const {
  if (!arrays_ || !file_.part.empty()) return std::nullopt;
  Notes notes;
  const bool offered = offers_array(file_.path, arrays_->arrays(), {"b", info_.rows, array_}, notes);
  tell_once(notes);
  return context_->world().any(offered) ? std::optional(file_.path) : std::nullopt;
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
    refuse("{}: holds complex numbers, which a real type cannot take", name_);
  }
  const Communicator& world = context_->world();
  if (world.any(entries_->bytes_held() > 0)) context_->memory().require(entries_->bytes_held(), "reading " + name_);
  constexpr bool single = sizeof(Real<T>) < sizeof(double);
  const auto sink = [&](std::span<Batch> batches) {
    context_->pool().together("prepare", single || turned_ ? std::ssize(batches) : 0, [&](Index k) {
      if (single) check_single_precision(batches[k], name_);
      if (!turned_) return;
      for (Entry& entry : batches[k]) std::swap(entry.row, entry.col);
    });
    std::vector<Batch> received;
    if (world.size() > 1) batches = received = send_to_owners(world, batches, owner);
    world.together([&] { take(batches); });
  };
  RoundedIntegers rounded;
  tell_once(entries_->read(sink, rounded));
  tell_once(rounded.notes(world, name_, single));
}

template <Scalar T>
TileLoader<T> MatrixFile::tile_loader() const {
  if (!npy_) return {};
  RoundedIntegers rounded;  // found now, since tiles are read by one rank each, at any time
  npy_->find_rounded(context_->pool(), rounded);
  tell_once(rounded.notes(context_->world(), name_, sizeof(Real<T>) < sizeof(double)));
  return [npy = npy_, ones = intercept_ ? 1 : 0](const Tile<T>& tile) {
    const auto read = [npy, top = tile.store->rows().start(tile.i),
                       left = tile.store->cols().start(tile.j) - ones](Out<T> entries) {
      if (left >= 0) return npy->read<T>(top, left, entries);
      std::fill_n(&entries(0, 0), entries.rows, T(1));
      if (entries.cols > 1) npy->read<T>(top, 0, {&entries(0, 1), entries.rows, entries.cols - 1, entries.ld});
    };
    submit_on_host<Out<T>>("read", read, tile);
  };
}

template <Scalar T>
void MatrixFile::load_into(Matrix<T>& matrix) const {
  const TracedPhase phase("load", Activity::reading);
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
  const TracedPhase phase("load", Activity::reading);
  const Index ranks = context_->ranks();
  const Index share = std::max<Index>(1, ceil_div(info_.rows, ranks));
  const auto first_row = [&](Index rank) { return std::min(rank * share, info_.rows); };
  const double entries = static_cast<double>(*info_.entries) / static_cast<double>(ranks);
  context_->memory().require(SparseAssembly<T>::peak_bytes(static_cast<double>(share), entries),
                             fmt::format("{} ({}x{}, sparse)", name_, info_.rows, info_.cols));
  SparseAssembly<T> assembly(context_->pool(), first_row(context_->rank()), first_row(context_->rank() + 1));
  deliver<T>([&](const Entry& entry) { return entry.row / share; }, [&](auto batches) { assembly.add(batches); });
  SparseRows<T> matrix{context_, info_.rows, info_.cols};
  context_->world().together([&] { matrix.own = assembly.finish(); });
  return matrix;
}

}  // namespace detail

template <Scalar T>
Matrix<T> load(const Runtime& runtime, const std::string& path, const Layout& layout, const LoadOptions& options) {
  const detail::MatrixFile file(runtime, path, detail::request_from(options));
  Matrix<T> matrix(runtime, file.info().rows, file.info().cols, layout);
  file.load_into(matrix);
  return matrix;
}

template <Scalar T>
MatrixSource<T> source_of(const Runtime& runtime, const std::string& path, const LoadOptions& options) {
  return detail::source_from<T>(detail::MatrixFile(runtime, path, detail::request_from(options)));
}

template <Scalar T>
SparseMatrix<T> load_sparse(const Runtime& runtime, const std::string& path, Index tile, const LoadOptions& options) {
  const detail::MatrixFile file(runtime, path, detail::request_from(options, "A"));
  if (!file.info().entries) detail::refuse("{}: holds a dense matrix, which startile::load reads", path);
  return SparseMatrix<T>(cut_into_blocks(file.load_rows<T>(), tile));
}

#define INSTANTIATE(T)                                                                                 \
  template MatrixSource<T> source_of(const Runtime&, const std::string&, const LoadOptions&);          \
  template SparseMatrix<T> load_sparse(const Runtime&, const std::string&, Index, const LoadOptions&); \
  template detail::TileLoader<T> detail::MatrixFile::tile_loader() const;                              \
  template void detail::MatrixFile::load_into(Matrix<T>&) const;                                       \
  template detail::SparseRows<T> detail::MatrixFile::load_rows() const;                                \
  template Matrix<T> load(const Runtime&, const std::string&, const Layout&, const LoadOptions&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
