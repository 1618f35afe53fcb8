#pragma once

#include <map>
#include <memory>
#include <vector>

#include "data/tiles.hpp"

namespace startile::detail {

/// The elements of a vector that ranks need from each other's blocks. It is worked out once, and then only those
/// travel, one message for each block and rank that needs some of it.
template <Scalar T>
class Halo {
 public:
  /// For some blocks of other ranks, the places in them that this rank needs, ascending.
  using Needs = std::map<Index, std::vector<int>>;

  /// Collective.
  Halo(const std::shared_ptr<Context>& context, const Tiling& vectors, const Needs& needs);

  /// Collective. Submits the picking and sending.
  void exchange(Tiles<T>& x);

  /// The needed elements of another rank's block, in the order of its places.
  [[nodiscard]] Tile<T> received(Index block) const { return (*links_.at({block, rank_}).picked)(0); }

 private:
  struct Link {
    Resident<int> places;  // on the sender
    std::unique_ptr<Tiles<T>> picked;
  };

  int rank_;
  std::map<std::pair<Index, int>, Link> links_;  // by block and receiver, the order in which all ranks submit them
};

}  // namespace startile::detail
