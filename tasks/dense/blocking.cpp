#include "tasks/dense/blocking.hpp"

#include <cmath>
#include <utility>

namespace startile::detail {
namespace {

/// As few ranges as there can be of at most `longest` tiles for each of `ranks`, as equal as they can be.
std::vector<TileRange> cut_evenly(Index count, Index longest, Index ranks) {
  const Index own = std::max<Index>(1, ceil_div(count, ranks));
  const Index length = ceil_div(own, ceil_div(own, longest)) * ranks;
  std::vector<TileRange> ranges;
  for (Index begin = 0; begin < count; begin += length) ranges.push_back({begin, std::min(count, begin + length)});
  return ranges;
}

/// After how many tiles the owners repeat, if `owner` gives those along a row or column.
template <class Owner>
Index period(Index count, Owner owner) {
  Index length = 1;
  while (length < count && owner(length) != owner(0)) ++length;
  return length;
}

}  // namespace

Blocks blocks_of(const TileStore& result, Index inner) {
  const Index rows = result.rows().count();
  const Index cols = result.cols().count();
  const Index room = result.context().room_for_tiles();
  if (room == 0 || rows == 0 || cols == 0) return {{{0, rows}}, {{0, cols}}};
  const Index grid_rows = period(rows, [&](Index i) { return result.owner(i, 0); });
  const Index grid_cols = period(cols, [&](Index j) { return result.owner(0, j); });

  // Between two uses of one of its p × q tiles, a rank meets the others, two columns of p tiles and a row of q + 1.
  const auto height = static_cast<double>(result.rows().longest());
  const auto width = static_cast<double>(result.cols().longest());
  const auto fits = [&](Index p, Index q) {
    const double tall = height * static_cast<double>(p);
    const double wide = width * static_cast<double>(q);
    const double entries = tall * wide + static_cast<double>(inner) * (2 * tall + wide + width);
    return entries * static_cast<double>(result.element_size()) <= static_cast<double>(room);
  };
  Index p = 1;
  Index q = 1;
  for (Index before = 0; std::exchange(before, p + q) != p + q;) {
    if (q * grid_cols < cols && fits(p, q + 1)) ++q;
    if (p * grid_rows < rows && fits(p + 1, q)) ++p;
  }
  return {cut_evenly(rows, p, grid_rows), cut_evenly(cols, q, grid_cols)};
}

Blocks column_blocks_of(const TileStore& result, Index passing) {
  const Index rows = result.rows().count();
  const Index cols = result.cols().count();
  if (rows == 0 || cols == 0) return {{{0, rows}}, {{0, cols}}};
  const Index own_rows = ceil_div(rows, period(rows, [&](Index i) { return result.owner(i, 0); }));
  const Index fitting = (result.context().room_for_tiles() / result.bytes(0, 0) - passing) / own_rows;
  if (fitting < 1) return {{{0, rows}}, {{0, cols}}};
  return {{{0, rows}}, cut_evenly(cols, fitting, period(cols, [&](Index j) { return result.owner(0, j); }))};
}

Index tile_that_fits(const Context& context, Index wished, std::size_t element_size) {
  // Fewer tiles than this make narrow blocks or idle workers, and more make small tiles, which multiply slowly.
  const double tiles = std::max(21, context.all_keep_to_gpus() ? 0 : 3 * context.cpu_workers() / context.ranks());
  if (context.room_for_tiles() == 0) return wished;
  const auto edge = static_cast<Index>(
      std::sqrt(static_cast<double>(context.room_for_tiles()) / tiles / static_cast<double>(element_size)));
  const Index multiple = edge >= 256 ? 64 : 16;
  return std::min(wished, std::max(multiple, edge / multiple * multiple));
}

}  // namespace startile::detail
