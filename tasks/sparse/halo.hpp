#pragma once

#include <map>

#include "config/mpi/transport.hpp"
#include "data/dense/tiles.hpp"

namespace startile::detail {

class TransportQueue;

/// The elements of a vector that ranks need from each other's blocks. It is worked out once, and then only those
/// travel. StarPU-MPI carries one message for each block and rank that needs some of it, and a TransportQueue one for
/// each pair of ranks.
template <Scalar T>
class Halo {
 public:
  /// For some blocks of other ranks, the places in them that this rank needs, ascending.
  using Needs = std::map<Index, std::vector<int>>;

  /// Collective, as is the destructor if there is a transport queue.
  Halo(const std::shared_ptr<Context>& context, const Tiling& vectors, const Needs& needs,
       std::shared_ptr<TransportQueue> queue = nullptr);
  Halo(const Halo&) = delete;
  Halo& operator=(const Halo&) = delete;
  ~Halo();

  /// Collective. Submits the picking and sending.
  void exchange(Tiles<T>& x);

  /// The needed elements of another rank's block, in the order of its places.
  [[nodiscard]] Tile<T> received(Index block) const { return (*links_.at({block, rank_}).picked)(0); }

 private:
  struct Link {
    Resident<int> places;  // on the sender
    std::unique_ptr<Tiles<T>> picked;
    /// For a transport queue: where its bytes lie among those that this rank sends, or receives.
    Index offset = 0;
  };

  void open_channel(const Communicator& world, const Tiling& vectors);
  void exchange_by_queue(Tiles<T>& x);

  int rank_;
  std::map<std::pair<Index, int>, Link> links_;  // by block and receiver, the order in which all ranks submit them
  std::shared_ptr<TransportQueue> queue_;
  std::unique_ptr<Channel> channel_;
  Buffer<std::byte> outbox_;
  const std::byte* inbox_ = nullptr;
};

}  // namespace startile::detail
