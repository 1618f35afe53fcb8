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
void copy_between(const BlockCyclic<T>& array, Tiles<T>& tiles, bool to_tiles, std::optional<Triangle> triangle) {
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
  to_tiles ? redistribute(own.ordered(), natural, triangle) : redistribute(natural, own.ordered(), triangle);
}

}  // namespace
}  // namespace detail

template <Scalar T>
void copy(const BlockCyclic<T>& x, Matrix<T>& y, std::optional<Triangle> triangle) {
  detail::copy_between(x, y.tiles(), true, triangle);
}

template <Scalar T>
void copy(const Matrix<T>& x, const BlockCyclic<T>& y, std::optional<Triangle> triangle) {
  detail::copy_between(y, x.tiles(), false, triangle);
}

#define INSTANTIATE(T)                                                            \
  template void copy(const BlockCyclic<T>&, Matrix<T>&, std::optional<Triangle>); \
  template void copy(const Matrix<T>&, const BlockCyclic<T>&, std::optional<Triangle>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
