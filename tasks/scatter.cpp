#include "tasks/scatter.hpp"

#include <algorithm>
#include <map>

#include "tasks/submit.hpp"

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

template <Scalar T>
void densify(const SparseRows<T>& sparse, Tiles<T>& tiles) {
  const Communicator& world = tiles.context().world();
  const Csr<T>& own = sparse.own;
  TileScatter<T> scatter(tiles);
  const Index own_rounds = ceil_div(own.entries(), entries_per_round);
  const Index rounds = world.max(own_rounds);
  const auto deal = [&](std::span<const Batch> batches) {
    scatter.add(send_to_owners(world, batches, [&](const Entry& entry) { return scatter.owner(entry); }));
  };
  for_each_round<Index, T>(own.first_row, own.starts, own.columns, own.values, deal);
  for (Index round = own_rounds; round < rounds; ++round) deal({});
}

#define INSTANTIATE(T)           \
  template class TileScatter<T>; \
  template void densify(const SparseRows<T>&, Tiles<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
