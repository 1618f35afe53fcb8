// Ways for a solver's halos and sums to travel without StarPU-MPI. They only move bytes and add integers, so all give
// the same bits.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "config/mpi/communicator.hpp"

namespace startile::detail {

enum class TransportKind { starpu, two_sided, one_sided, shmem };

/// What one rank exchanges with its neighbours, again and again. Its parcels lie in the order of their ranks.
struct ExchangePlan {
  struct Neighbour {
    int rank = 0;
    Index send_at = 0;
    Index send_count = 0;
    Index receive_at = 0;
    Index receive_count = 0;
    /// The neighbour's receive_at for this rank.
    Index lands_at = 0;
  };

  /// Collective. The maps give the number of bytes for each rank, under 2 GiB.
  ExchangePlan(const Communicator& world, const std::map<int, Index>& sends, const std::map<int, Index>& receives);

  std::vector<Neighbour> neighbours;
  Index sent = 0;
  Index received = 0;
};

class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  /// Collective.
  virtual ~Channel() = default;

  /// Sends the parcels, and waits for the neighbours' alone. Those stay where it says until the next call.
  virtual const std::byte* exchange(const std::byte* parcels) = 0;
};

/// All calls are collective. Any thread may make them, but one at a time.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// The channel must end before the transport.
  virtual std::unique_ptr<Channel> open(ExchangePlan plan) = 0;

  static constexpr std::size_t longest_sum = 256;
  /// Replaces each element by its sum over the ranks.
  virtual void sum(std::span<Index> values) = 0;
};

/// Collective. Makes an MPI window of new memory, whose address goes to `*memory`. Throws SystemError if MPI cannot.
MPI_Win allocate_window(const Communicator& ranks, Index bytes, int unit, void* memory);

/// Collective. Null for StarPU-MPI, and for one rank. Throws InputError for a kind that this build lacks.
std::unique_ptr<Transport> make_transport(const Communicator& world, TransportKind kind);

}  // namespace startile::detail
