#include "tasks/dense/scatter.hpp"

#include <algorithm>
#include <map>

#include "data/sparse/sparse_assembly.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {

template <Scalar T>
TileScatter<T>::TileScatter(Tiles<T>& tiles) : tiles_(tiles) {
  visit_tiles<Out>("zero", tiles, [](Out<T> tile, Index /*top*/, Index /*left*/) {
    for (int j = 0; j < tile.cols; ++j) std::fill_n(&tile(0, j), tile.rows, T(0));
  });
}

template <Scalar T>
void TileScatter<T>::add(std::span<const Batch> batches) {
  struct Item {
    int row;
    int col;
    T value;
  };
  std::map<std::pair<Index, Index>, std::vector<Item>> by_tile;
  std::vector<Item>* items = nullptr;
  Index top = 0;
  Index left = 0;
  Index bottom = 0;
  Index right = 0;
  for (const auto& batch : batches) {
    for (const auto& [row, col, value] : batch) {
      if (row < top || row >= bottom || col < left || col >= right) {
        const Index i = tiles_.rows().find(row);
        const Index j = tiles_.cols().find(col);
        items = &by_tile[{i, j}];
        std::tie(top, bottom) = std::pair{tiles_.rows().start(i), tiles_.rows().start(i + 1)};
        std::tie(left, right) = std::pair{tiles_.cols().start(j), tiles_.cols().start(j + 1)};
      }
      items->push_back({static_cast<int>(row - top), static_cast<int>(col - left), scalar_cast<T>(value)});
    }
  }
  tiles_.context().pending().throttle(0, 0);  // so that the entries of one round at most are waiting
  for (auto& [place, list] : by_tile) {
    auto add_all = [list = std::move(list)](InOut<T> tile) {
      // Adding to a zero would lose the sign of -0.
      for (const auto& [i, j, value] : list) tile(i, j) = tile(i, j) == T(0) ? value : tile(i, j) + value;
    };
    submit_on_host<InOut<T>>("scatter", std::move(add_all), tiles_(place.first, place.second));
  }
}

namespace {

/// Collective. Calls deal(batches) with this rank's entries, as often on each rank.
template <Scalar T, class Deal>
void deal_in_rounds(const SparseRows<T>& sparse, const Deal& deal) {
  const Csr<T>& own = sparse.own;
  const Index own_rounds = ceil_div(own.entries(), entries_per_round);
  const Index rounds = sparse.context->world().max(own_rounds);
  for_each_round<Index, T>(own.first_row, own.starts, own.columns, own.values, deal);
  for (Index round = own_rounds; round < rounds; ++round) deal({});
}

}  // namespace

template <Scalar T>
void densify(const SparseRows<T>& sparse, Tiles<T>& tiles) {
  const Communicator& world = tiles.context().world();
  TileScatter<T> scatter(tiles);
  deal_in_rounds(sparse, [&](std::span<const Batch> batches) {
    scatter.add(send_to_owners(world, batches, [&](const Entry& entry) { return scatter.owner(entry); }));
  });
}

template <Scalar T>
SparseRows<T> adjoint_of(const SparseRows<T>& a) {
  const Communicator& world = a.context->world();
  const Index share = std::max<Index>(1, ceil_div<Index>(a.cols, world.size()));
  SparseAssembly<T> assembly(a.context->pool(), std::min(a.cols, share * world.rank()),
                             std::min(a.cols, share * (world.rank() + 1)));
  deal_in_rounds(a, [&](std::span<Batch> batches) {
    for (Batch& batch : batches) {
      for (Entry& entry : batch) entry = {entry.col, entry.row, std::conj(entry.value)};
    }
    const std::vector<Batch> own =
        send_to_owners(world, batches, [&](const Entry& entry) { return entry.row / share; });
    world.together([&] { assembly.add(own); });
  });
  SparseRows<T> adjoint{a.context, a.cols, a.rows};
  world.together([&] { adjoint.own = assembly.finish(); });
  return adjoint;
}

#define INSTANTIATE(T)                                     \
  template class TileScatter<T>;                           \
  template SparseRows<T> adjoint_of(const SparseRows<T>&); \
  template void densify(const SparseRows<T>&, Tiles<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
