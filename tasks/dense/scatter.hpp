// Loose entries on their way to the ranks and tiles that own them.
#pragma once

#include <span>
#include <vector>

#include "data/dense/tiles.hpp"
#include "data/entry.hpp"
#include "data/sparse/sparse_rows.hpp"

namespace startile::detail {

/// Collective. Returns the entries for which owner(entry) is this rank, in the order of their senders.
template <class Owner>
std::vector<Batch> send_to_owners(const Communicator& ranks, std::span<const Batch> batches, const Owner& owner) {
  std::vector<Batch> parcels(ranks.size());
  ranks.together([&] {
    std::size_t count = 0;
    for (const auto& batch : batches) count += batch.size();
    for (auto& parcel : parcels) parcel.reserve(std::min(count, 2 * count / parcels.size()));
    for (const auto& batch : batches) {
      for (const Entry& entry : batch) parcels[owner(entry)].push_back(entry);
    }
  });
  return ranks.exchange(std::move(parcels));
}

/// Fills a dense matrix from entries. Duplicates are summed in the order they came.
template <Scalar T>
class TileScatter {
 public:
  /// Collective. Zeroes the matrix.
  explicit TileScatter(Tiles<T>& tiles);

  [[nodiscard]] int owner(const Entry& entry) const {
    return tiles_.owner(tiles_.rows().find(entry.row), tiles_.cols().find(entry.col));
  }

  /// Submits the addition of entries that this rank owns.
  void add(std::span<const Batch> batches);

 private:
  Tiles<T>& tiles_;
};

/// Collective. Sets a dense matrix to a sparse one of its shape.
template <Scalar T>
void densify(const SparseRows<T>& sparse, Tiles<T>& tiles);

/// Collective. Aᴴ, with its rows spread evenly.
template <Scalar T>
SparseRows<T> adjoint_of(const SparseRows<T>& a);

}  // namespace startile::detail
