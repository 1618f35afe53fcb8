#include "startile/tasks/block_cyclic.hpp"

#include "config/message.hpp"
#include "tasks/dense/redistribute.hpp"

namespace startile {
namespace detail {
namespace {

/// Collective. Throws unless there is room for the tiles that work on this matrix passes between ranks: a window of
/// them, and two columns.
void require_room_beside(const TileStore& tiles) {
  Context& context = tiles.context();
  const auto tile_bytes = static_cast<double>(tiles.bytes(0, 0));
  const double column = tile_bytes * static_cast<double>(tiles.rows().count());
  const double window = static_cast<double>(context.retiring_limit(tiles.bytes(0, 0)));
  const double passing =
      std::min(column * static_cast<double>(tiles.cols().count()), window + 2 * column / std::sqrt(context.ranks()));
  context.memory().require_tiles(passing, tile_bytes, 1, "working on a block-cyclic matrix");
}

template <Scalar T>
void copy_between(const BlockCyclic<T>& array, Tiles<T>& tiles, bool to_tiles, const Region& region) {
  check_block_cyclic(tiles.context(), array);
  if (array.rows.size != tiles.rows().size() || array.cols.size != tiles.cols().size()) {
    refuse("cannot copy between {}x{} entries of an array and a {}x{} matrix", array.rows.size, array.cols.size,
           tiles.rows().size(), tiles.cols().size());
  }
  if (array.rows.size == 0 || array.cols.size == 0) return;
  if (to_tiles) require_room_beside(tiles);
  const CyclicOrder rows(tiles.rows());
  const CyclicOrder cols(tiles.cols());
  const Ordered<T> natural{tiles, rows, cols};
  const Index edge = std::min<Index>(std::max(tiles.rows().longest(), tiles.cols().longest()), 2048);
  const CyclicTiles<T> own(tiles.shared_context(), array, edge);
  to_tiles ? redistribute(own.ordered(), natural, region) : redistribute(natural, own.ordered(), region);
}

/// A borrowed matrix keeps tiles from before this column in the array's columns from it on. Factorisations work least
/// on the first columns, so it matters least that those tiles have the array's leading dimension.
Index lending_column(const TileStore& tiles) { return tiles.cols().start(tiles.cols().find(tiles.cols().size() / 2)); }

template <Scalar T>
void lend_room(const BlockCyclic<T>& array, Tiles<T>& tiles) {
  const Index first = lending_column(tiles);
  const Block<T> room = own_entries(tiles.context(), array, first);
  const auto height = static_cast<int>(tiles.rows().longest());
  const auto width = static_cast<int>(tiles.cols().longest());
  Index used = 0;
  tiles.for_each_local([&, down = Index{room.rows / height}](Index i, Index j) {
    if (tiles.cols().start(j) >= first || used == down * (room.cols / width)) return;
    tiles.adopt(i, j, &room(used % down * height, used / down * width), room.ld);
    ++used;
  });
}

}  // namespace
}  // namespace detail

template <Scalar T>
void copy(const BlockCyclic<T>& x, Matrix<T>& y, std::optional<Triangle> triangle) {
  detail::copy_between(x, y.tiles(), true, {triangle});
}

template <Scalar T>
void copy(const Matrix<T>& x, const BlockCyclic<T>& y, std::optional<Triangle> triangle) {
  detail::copy_between(y, x.tiles(), false, {triangle});
}

template <Scalar T>
Matrix<T> borrow(const Runtime& runtime, const BlockCyclic<T>& array, const Layout& layout) {
  Matrix<T> matrix(runtime, array.rows.size, array.cols.size, layout);
  const Index first = detail::lending_column(matrix.tiles());
  detail::copy_between(array, matrix.tiles(), true, {.first_col = first});
  if (first == 0 || matrix.rows() == 0) return matrix;
  detail::lend_room(array, matrix.tiles());
  detail::copy_between(array, matrix.tiles(), true, {.end_col = first});
  return matrix;
}

template <Scalar T>
void give_back(Matrix<T> matrix, const BlockCyclic<T>& array) {
  const Index first = detail::lending_column(matrix.tiles());
  detail::copy_between(array, matrix.tiles(), false, {.end_col = first});
  matrix.tiles().context().wait();  // for the last use of the tiles in the array
  detail::copy_between(array, matrix.tiles(), false, {.first_col = first});
}

#define INSTANTIATE(T)                                                             \
  template Matrix<T> borrow(const Runtime&, const BlockCyclic<T>&, const Layout&); \
  template void give_back(Matrix<T>, const BlockCyclic<T>&);                       \
  template void copy(const BlockCyclic<T>&, Matrix<T>&, std::optional<Triangle>);  \
  template void copy(const Matrix<T>&, const BlockCyclic<T>&, std::optional<Triangle>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
