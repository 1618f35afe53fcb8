#include "tasks/dense/row_swaps.hpp"

#include <map>

#include "tasks/dense/spare_tile.hpp"
#include "tasks/dense/triangular.hpp"

namespace startile::detail {
namespace {

Tiling beside_diagonal(const TileStore& a, const Axis& rows) {
  return {rows, Axis(), [owner = a.tiling().owner](Index k, Index /*j*/) { return owner(k, k); }};
}

/// A row that has come up is never swapped again. So a row below ends with one of the top tile's.
void find_moves(In<int> pivots, Out<RowMove> moves) {
  std::map<int, int> origins;
  const auto origin = [&](int row) -> int& { return origins.try_emplace(row, row).first->second; };
  // Among NaNs, a library may name any row.
  for (int i = 0; i < pivots.rows; ++i) std::swap(origin(i), origin(std::max(i, pivots[i] - 1)));
  for (int i = 0; i < moves.rows; ++i)
    moves[i] = origin(i) < moves.rows ? RowMove{origin(i), 0} : RowMove{origin(origin(i)), origin(i)};
}

}  // namespace

RowSwaps::RowSwaps(const TileStore& a)
    : pivots_(a.shared_context(), beside_diagonal(a, diagonal_axis(a))),
      moves_(a.shared_context(), beside_diagonal(a, a.rows())),
      has_moves_(pivots_.rows().count()) {}

void RowSwaps::assign(std::span<const Index> rows) {
  visit_tiles<Out>("pivots", pivots_, [&](Out<int> pivots, Index top, Index /*left*/) {
    for (int i = 0; i < pivots.rows; ++i) pivots[i] = static_cast<int>(rows[top + i] - top + 1);
  });
}

std::vector<Index> RowSwaps::gather() {
  std::vector<Index> rows(pivots_.rows().size());
  visit_tiles<In>("pivots", pivots_, [&](In<int> pivots, Index top, Index /*left*/) {
    for (int i = 0; i < pivots.rows; ++i) rows[top + i] = top + std::max(i, pivots[i] - 1);
  });
  pivots_.context().world().sum_each(std::span(rows));
  return rows;
}

Tile<RowMove> RowSwaps::moves(Index k) {
  if (!has_moves_[k]) submit_on_host<In<int>, Out<RowMove>>("pivots", find_moves, pivots_(k), moves_(k));
  has_moves_[k] = true;
  return moves_(k);
}

// The top tile visits each rank that has a part of the column, its own first.
template <Scalar T>
void RowSwaps::apply(Index k, Tiles<T>& b, Index j, bool undoes) {
  const int home = b.owner(k, j);
  std::map<int, std::vector<Tile<T>>> parts_by_rank{{home, {}}};
  for (Index i = k + 1; i < b.rows().count(); ++i) parts_by_rank[b.owner(i, j)].push_back(b(i, j));
  const Index room = b.context().room_for_tiles();
  const Index most =
      room == 0 ? ManyInOut<T>::capacity : std::clamp<Index>(room / b.bytes(0, 0) - 2, 1, ManyInOut<T>::capacity);
  const auto exchange = [&](const Tile<T>& top, std::span<const Tile<T>> rest, bool reorders) {
    for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
      const std::span<const Tile<T>> below = rest.first(std::min<Index>(most, rest.size()));
      rest = rest.subspan(below.size());
      SwapArguments how{reorders && (undoes ? rest.empty() : is_first), undoes};
      for (std::size_t n = 0; n < below.size(); ++n) how.starts[n] = b.rows().start(below[n].i) - b.rows().start(k);
      submit<T>(swap_rows_codelet(), how, moves(k), top, below);
    }
  };
  if (!undoes) exchange(b(k, j), parts_by_rank[home], true);
  for (const auto& part : parts_by_rank) {
    if (part.first != home)
      change_on(part.first, b(k, j), [&](const Tile<T>& top) { exchange(top, part.second, false); });
  }
  if (undoes) exchange(b(k, j), parts_by_rank[home], true);
}

#define INSTANTIATE(T) template void RowSwaps::apply(Index, Tiles<T>&, Index, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
