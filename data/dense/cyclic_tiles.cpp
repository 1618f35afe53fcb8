#include "data/dense/cyclic_tiles.hpp"

#include <climits>
#include <numeric>
#include <set>

#include "config/message.hpp"
#include "data/entry.hpp"

namespace startile::detail {
namespace {

void check_axis(const CyclicAxis& axis, const char* name) {
  if (axis.size < 0 || axis.start < 0 || axis.size > longest_side || axis.start > longest_side)
    refuse("a part of a matrix cannot have {} {} from {}", axis.size, name, axis.start);
  if (std::min(axis.block, axis.first_block) < 1 || std::max(axis.block, axis.first_block) > longest_side)
    refuse("blocks cannot have {} {}, and the first {}", axis.block, name, axis.first_block);
  if (axis.source < 0 || axis.source >= axis.places)
    refuse("the first block cannot be at place {} of a grid with {} {}", axis.source, axis.places, name);
}

template <Scalar T>
std::vector<int> ranks_of(const BlockCyclic<T>& array) {
  if (!array.ranks.empty()) return array.ranks;
  std::vector<int> ranks(array.rows.places * array.cols.places);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

/// In a rank's local array.
struct OwnPart {
  Index top;
  Index left;
  Index rows;
  Index cols;
};

/// Nothing if it is empty.
template <Scalar T>
std::optional<OwnPart> own_part(const Context& context, const BlockCyclic<T>& array, Index first_col) {
  const CyclicAxis& rows = array.rows;
  const CyclicAxis& cols = array.cols;
  const std::vector<int> ranks = ranks_of(array);
  const auto point = static_cast<int>(std::ranges::find(ranks, context.rank()) - ranks.begin());
  if (point == std::ssize(ranks)) return std::nullopt;
  const int row = point / cols.places;
  const int col = point % cols.places;
  const Index top = rows.count_before(rows.start, row);
  const Index left = cols.count_before(cols.start + first_col, col);
  const OwnPart part{top, left, rows.count_before(rows.start + rows.size, row) - top,
                     cols.count_before(cols.start + cols.size, col) - left};
  return part.rows > 0 && part.cols > 0 ? std::optional(part) : std::nullopt;
}

/// A tile that the axis holds stays on its place. Others are dealt in turn.
std::vector<int> places_of_tiles(const CyclicOrder& order, const CyclicAxis& axis) {
  std::vector<int> places(order.cuts().count());
  for (int tile = 0; tile < std::ssize(places); ++tile)
    places[tile] = order.fits(axis) ? order.place_of(tile, axis) : tile % axis.places;
  return places;
}

template <Scalar T>
Tiling tiling_of(const BlockCyclic<T>& array, const CyclicOrder& rows, const CyclicOrder& cols) {
  return {
      rows.cuts(), cols.cuts(),
      [ranks = ranks_of(array), width = array.cols.places, down = places_of_tiles(rows, array.rows),
       across = places_of_tiles(cols, array.cols)](Index i, Index j) { return ranks[down[i] * width + across[j]]; }};
}

}  // namespace

template <Scalar T>
void check_block_cyclic(const Context& context, const BlockCyclic<T>& array) {
  context.world().together([&] {
    const CyclicAxis& rows = array.rows;
    const CyclicAxis& cols = array.cols;
    check_axis(rows, "rows");
    check_axis(cols, "columns");
    if (Index{rows.places} * cols.places > context.ranks())
      refuse("a {}x{} grid does not fit {}", rows.places, cols.places, counted(context.ranks(), "rank"));
    const std::vector<int> ranks = ranks_of(array);
    const std::set<int> distinct(ranks.begin(), ranks.end());
    if (std::ssize(ranks) != rows.places * cols.places || distinct.size() != ranks.size() || *distinct.begin() < 0 ||
        *distinct.rbegin() >= context.ranks()) {
      refuse("a {}x{} grid needs that many different ranks below {}", rows.places, cols.places, context.ranks());
    }
    const std::optional<OwnPart> own = own_part(context, array, 0);
    if (!own) return;
    if (array.local == nullptr) refuse("rank {} owns entries but gave no array", context.rank());
    const Index least = own->top + own->rows;
    const Index most = INT_MAX / sizeof(T);  // for MPI's stride in bytes
    if (array.leading_dimension < least || array.leading_dimension > most) {
      refuse("rank {} needs a leading dimension from {} to {}, not {}", context.rank(), least, most,
             array.leading_dimension);
    }
  });
}

template <Scalar T>
Block<T> own_entries(const Context& context, const BlockCyclic<T>& array, Index first_col) {
  const std::optional<OwnPart> own = own_part(context, array, first_col);
  if (!own) return {};
  return {array.local + own->top + own->left * array.leading_dimension, static_cast<int>(own->rows),
          static_cast<int>(std::min<Index>(own->cols, INT_MAX)), static_cast<int>(array.leading_dimension)};
}

template <Scalar T>
CyclicTiles<T>::CyclicTiles(const std::shared_ptr<Context>& context, const BlockCyclic<T>& array, CyclicOrder rows,
                            CyclicOrder cols)
    : rows_(std::move(rows)),
      cols_(std::move(cols)),
      is_in_place_(rows_.fits(array.rows) && cols_.fits(array.cols)),
      matrix_(make_matrix<T>(context, tiling_of(array, rows_, cols_))) {
  if (!is_in_place_) return;
  const Index ld = array.leading_dimension;
  matrix_.tiles().for_each_local([&](Index i, Index j) {
    matrix_.tiles().adopt(i, j, array.local + rows_.local_start(i, array.rows) + cols_.local_start(j, array.cols) * ld,
                          ld);
  });
}

#define INSTANTIATE(T)                                                         \
  template void check_block_cyclic(const Context&, const BlockCyclic<T>&);     \
  template Block<T> own_entries(const Context&, const BlockCyclic<T>&, Index); \
  template class CyclicTiles<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
