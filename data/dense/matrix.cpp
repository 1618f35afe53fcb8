#include "startile/data/matrix.hpp"

#include <algorithm>
#include <climits>
#include <utility>

#include "config/message.hpp"
#include "data/dense/tiles.hpp"

namespace startile {

using detail::Access;

namespace {

/// Shows a tile to `use` on every rank.
template <class T, class Use>
void read_everywhere(const detail::Tile<T>& tile, Use&& use) {
  for (int rank = 0; rank < tile.store->context().ranks(); ++rank) tile.store->bring(tile.i, tile.j, rank);
  tile.access(Access::read, use);
  tile.drop_copies();
}

/// Collective. Throws if what was just read may have been lost on the disk.
void check_scratch(detail::Context& context) {
  if (context.scratch() != nullptr) context.wait();
}

/// Collective.
template <class T, class Use>
void for_each_own_entry(detail::Tiles<T>& a, Access mode, const Use& use) {
  a.context().world().together([&] {
    a.for_each_local([&](Index i, Index j) {
      const Index top = a.rows().start(i);
      const Index left = a.cols().start(j);
      mode == Access::read ? a.bring(i, j, a.context().rank()) : a.changed(i, j);
      a(i, j).access(mode, [&](Block<T> block) {
        for (int c = 0; c < block.cols; ++c) {
          for (int r = 0; r < block.rows; ++r) use(top + r, left + c, block(r, c));
        }
      });
    });
  });
  check_scratch(a.context());
}

}  // namespace

template <Scalar T>
Matrix<T>::Matrix(const Runtime& runtime, Index rows, Index cols, const Layout& layout) {
  const Layout checked = detail::checked_layout(rows, cols, layout, sizeof(T), runtime.ranks());
  const double bytes = detail::local_bytes(rows, cols, checked, sizeof(T), runtime.rank());
  // Rank 0 has the largest share. Asking about a small matrix would cost more than making it.
  constexpr double small = 1 << 24;
  if (detail::local_bytes(rows, cols, checked, sizeof(T), 0) > small || runtime.context()->scratch() != nullptr) {
    runtime.context()->memory().require_tiles(bytes, detail::tile_entries(rows, cols, checked), sizeof(T),
                                              fmt::format("a {}x{} matrix", rows, cols));
  }
  tiles_ = std::make_unique<detail::Tiles<T>>(runtime.context(), detail::block_cyclic(rows, cols, checked));
  tiles_->reserve(bytes);
}

template <Scalar T>
Matrix<T> Matrix<T>::wrap(const Runtime& runtime, Index rows, Index cols, T* local, Index leading_dimension,
                          const Layout& layout) {
  const Layout checked = detail::checked_layout(rows, cols, layout, sizeof(T), runtime.ranks());
  const detail::LocalShape shape = detail::local_shape(rows, cols, checked, runtime.rank());
  runtime.context()->world().together([&] {
    if (shape.rows == 0 || shape.cols == 0) return;
    if (local == nullptr)
      detail::refuse("rank {} owns {}x{} entries but gave no array", runtime.rank(), shape.rows, shape.cols);
    if (leading_dimension < shape.rows) {
      detail::refuse("rank {} owns {} rows, more than its leading dimension of {}", runtime.rank(), shape.rows,
                     leading_dimension);
    }
    if (leading_dimension > INT_MAX / detail::parts<T> || shape.cols > INT_MAX) {
      detail::refuse("a wrapped array of {}x{} is beyond the 32-bit sizes of BLAS", leading_dimension, shape.cols);
    }
  });
  Matrix matrix = detail::make_matrix<T>(runtime.context(), detail::block_cyclic(rows, cols, checked));
  matrix.tiles().partition(local, leading_dimension, checked);
  return matrix;
}

template <Scalar T>
Matrix<T> Matrix<T>::wrap_rows(const Runtime& runtime, T* local, Index local_rows, Index cols) {
  const detail::Communicator& world = runtime.context()->world();
  if (world.min(cols) != world.max(cols)) detail::refuse("the ranks disagree on the number of columns");
  world.together([&] {
    if (local_rows < 0 || cols < 0 ||
        static_cast<double>(local_rows) * static_cast<double>(cols) * sizeof(T) > INT_MAX) {
      detail::refuse("rank {} cannot wrap {}x{} entries; its part must be under 2 GiB", world.rank(), local_rows, cols);
    }
    if (local == nullptr && local_rows * cols > 0)
      detail::refuse("rank {} has {} rows but gave no array", world.rank(), local_rows);
  });
  std::vector<Index> starts = world.running_sums(local_rows);
  std::vector<int> owners;
  for (int rank = 0; rank < world.size(); ++rank) {
    if (starts[rank] < starts[rank + 1]) owners.push_back(rank);
  }
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  Matrix matrix = detail::make_matrix<T>(runtime.context(),
                                         {detail::Axis(std::move(starts)), detail::Axis(cols, std::max<Index>(cols, 1)),
                                          [owners](Index i, Index /*j*/) { return owners[i]; }});
  matrix.tiles().for_each_local([&](Index i, Index j) { matrix.tiles().adopt(i, j, local, local_rows); });
  return matrix;
}

template <Scalar T>
Matrix<T> Matrix<T>::on_rank(const Runtime& runtime, int rank, Index rows, Index cols, Index tile) {
  if (rank < 0 || rank >= runtime.ranks())
    detail::refuse("there is no rank {} among {}", rank, detail::counted(runtime.ranks(), "rank"));
  const Layout wish{tile != 0 ? tile : std::max({rows, cols, Index{1}}), {1, 1}};
  const Layout layout = detail::checked_layout(rows, cols, wish, sizeof(T), 1);
  const double bytes = rank == runtime.rank() ? detail::local_bytes(rows, cols, layout, sizeof(T), 0) : 0;
  // Programs make many of these, so even the small ones are asked about.
  runtime.context()->memory().require_tiles(bytes, detail::tile_entries(rows, cols, layout), sizeof(T),
                                            fmt::format("a {}x{} matrix, with those before it,", rows, cols),
                                            "keep less on that rank");
  Matrix matrix = detail::make_matrix<T>(
      runtime.context(),
      {detail::Axis(rows, layout.tile), detail::Axis(cols, layout.tile), [rank](Index, Index) { return rank; }});
  matrix.tiles().reserve(bytes);
  return matrix;
}

template <Scalar T>
Matrix<T>::Matrix(std::unique_ptr<detail::Tiles<T>> tiles) : tiles_(std::move(tiles)) {}

template <Scalar T>
Matrix<T>::Matrix(Matrix&&) noexcept = default;

template <Scalar T>
Matrix<T>& Matrix<T>::operator=(Matrix&&) noexcept = default;

template <Scalar T>
Matrix<T>::~Matrix() = default;

template <Scalar T>
Index Matrix<T>::rows() const {
  return tiles_->rows().size();
}

template <Scalar T>
Index Matrix<T>::cols() const {
  return tiles_->cols().size();
}

template <Scalar T>
Index Matrix<T>::tile_rows() const {
  return tiles_->rows().count();
}

template <Scalar T>
Index Matrix<T>::tile_cols() const {
  return tiles_->cols().count();
}

template <Scalar T>
TileRef<T> Matrix<T>::tile(Index i, Index j) {
  const auto [top, left, id] = std::as_const(*this).tile(i, j);
  return {top, left, id};
}

template <Scalar T>
TileRef<const T> Matrix<T>::tile(Index i, Index j) const {
  if (i < 0 || i >= tile_rows() || j < 0 || j >= tile_cols()) {
    detail::refuse("a matrix of {}x{} tiles has no tile ({}, {})", tile_rows(), tile_cols(), i, j);
  }
  return {tiles_->rows().start(i), tiles_->cols().start(j), {tiles_.get(), i, j}};
}

template <Scalar T>
void Matrix<T>::fill(const std::function<T(Index, Index)>& value) {
  tiles_->drop_copies();
  for_each_own_entry(*tiles_, Access::write, [&](Index row, Index col, T& entry) { entry = value(row, col); });
}

template <Scalar T>
void Matrix<T>::visit(const std::function<void(Index, Index, T)>& see) const {
  tiles_->context().wait();
  for_each_own_entry(*tiles_, Access::read, see);
}

template <Scalar T>
T Matrix<T>::at(Index row, Index col) const {
  if (row < 0 || row >= rows() || col < 0 || col >= cols()) {
    detail::refuse("a {}x{} matrix has no entry ({}, {})", rows(), cols(), row, col);
  }
  detail::Tiles<T>& a = tiles();
  a.context().wait();
  const Index i = a.rows().find(row);
  const Index j = a.cols().find(col);
  T value{};
  read_everywhere(a(i, j), [&](Block<T> block) { value = block(row - a.rows().start(i), col - a.cols().start(j)); });
  check_scratch(a.context());
  return value;
}

template <Scalar T>
std::vector<T> Matrix<T>::gather() const {
  detail::Tiles<T>& a = tiles();
  a.context().wait();
  a.context().memory().require(static_cast<double>(rows()) * static_cast<double>(cols()) * sizeof(T),
                               "a whole copy of the matrix on each rank");
  std::vector<T> all(rows() * cols());
  const Index height = rows();
  for (Index j = 0; j < a.cols().count(); ++j) {
    for (Index i = 0; i < a.rows().count(); ++i) {
      T* corner = &all[a.rows().start(i) + a.cols().start(j) * height];
      read_everywhere(a(i, j), [&](Block<T> block) {
        for (int c = 0; c < block.cols; ++c) std::copy_n(&block(0, c), block.rows, corner + c * height);
      });
    }
  }
  check_scratch(a.context());
  return all;
}

template <Scalar T>
void Matrix<T>::sync() {
  detail::Tiles<T>& a = tiles();
  a.drop_copies();
  // Taking a tile for update brings it home, and outdates the copies on GPUs.
  a.for_each_local([&](Index i, Index j) {
    a.bring(i, j, a.context().rank());
    a(i, j).access(Access::update, [](Block<T> /*block*/) {});
  });
  a.context().wait();
}

#define INSTANTIATE(T) template class Matrix<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
