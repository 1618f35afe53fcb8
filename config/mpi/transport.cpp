#include "config/mpi/transport.hpp"

#include <utility>

#include "config/message.hpp"
#include "config/mpi/shmem_transport.hpp"

namespace startile::detail {
namespace {

class TwoSidedChannel final : public Channel {
 public:
  TwoSidedChannel(const Communicator& ranks, ExchangePlan plan)
      : ranks_(ranks), plan_(std::move(plan)), inbox_(plan_.received), requests_(2 * plan_.neighbours.size()) {}

  const std::byte* exchange(const std::byte* parcels) override {
    MPI_Request* request = requests_.data();
    for (const ExchangePlan::Neighbour& from : plan_.neighbours) {
      MPI_Irecv(inbox_.data() + from.receive_at, static_cast<int>(from.receive_count), MPI_BYTE, from.rank, 0,
                ranks_.get(), request++);
    }
    for (const ExchangePlan::Neighbour& to : plan_.neighbours) {
      MPI_Isend(parcels + to.send_at, static_cast<int>(to.send_count), MPI_BYTE, to.rank, 0, ranks_.get(), request++);
    }
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    return inbox_.data();
  }

 private:
  const Communicator& ranks_;
  ExchangePlan plan_;
  Buffer<std::byte> inbox_;
  std::vector<MPI_Request> requests_;
};

/// An exchange is one epoch of post, start, complete and wait, which involves the neighbours alone.
class OneSidedChannel final : public Channel {
 public:
  OneSidedChannel(const Communicator& ranks, ExchangePlan plan) : plan_(std::move(plan)) {
    window_ = allocate_window(ranks, plan_.received, 1, &inbox_);
    std::vector<int> members;
    for (const ExchangePlan::Neighbour& neighbour : plan_.neighbours) members.push_back(neighbour.rank);
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(ranks.get(), &all);
    MPI_Group_incl(all, static_cast<int>(members.size()), members.data(), &neighbours_);
    MPI_Group_free(&all);
  }

  ~OneSidedChannel() override {
    MPI_Group_free(&neighbours_);
    MPI_Win_free(&window_);
  }

  const std::byte* exchange(const std::byte* parcels) override {
    MPI_Win_post(neighbours_, MPI_MODE_NOSTORE, window_);
    MPI_Win_start(neighbours_, 0, window_);
    for (const ExchangePlan::Neighbour& to : plan_.neighbours) {
      const auto count = static_cast<int>(to.send_count);
      MPI_Put(parcels + to.send_at, count, MPI_BYTE, to.rank, to.lands_at, count, MPI_BYTE, window_);
    }
    MPI_Win_complete(window_);
    MPI_Win_wait(window_);
    return inbox_;
  }

 private:
  ExchangePlan plan_;
  std::byte* inbox_ = nullptr;
  MPI_Win window_ = MPI_WIN_NULL;
  MPI_Group neighbours_ = MPI_GROUP_NULL;
};

template <class Kind>
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(const Communicator& world) : ranks_(world.get()) {}
  std::unique_ptr<Channel> open(ExchangePlan plan) override { return std::make_unique<Kind>(ranks_, std::move(plan)); }
  void sum(std::span<Index> values) override { ranks_.sum_each(values); }

 private:
  Communicator ranks_;
};

}  // namespace

ExchangePlan::ExchangePlan(const Communicator& world, const std::map<int, Index>& sends,
                           const std::map<int, Index>& receives) {
  std::map<int, Neighbour> by_rank;
  for (const auto& [rank, bytes] : sends) by_rank[rank].send_count = bytes;
  for (const auto& [rank, bytes] : receives) by_rank[rank].receive_count = bytes;

  std::vector<Buffer<Index>> places(world.size());
  for (auto& [rank, neighbour] : by_rank) {
    neighbour.rank = rank;
    neighbour.send_at = std::exchange(sent, sent + neighbour.send_count);
    neighbour.receive_at = std::exchange(received, received + neighbour.receive_count);
    places[rank] = {neighbour.receive_at};
  }
  places = world.exchange(std::move(places));
  for (const auto& [rank, neighbour] : by_rank) neighbours.emplace_back(neighbour).lands_at = places[rank].at(0);
}

MPI_Win allocate_window(const Communicator& ranks, Index bytes, int unit, void* memory) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Comm_set_errhandler(ranks.get(), MPI_ERRORS_RETURN);
  // MPICH 4.0 misplaces the data of a window of 8 bytes, so each is whole cache lines.
  constexpr Index line = 64;
  const int status =
      MPI_Win_allocate((bytes + line - 1) / line * line, unit, MPI_INFO_NULL, ranks.get(), memory, &window);
  MPI_Comm_set_errhandler(ranks.get(), MPI_ERRORS_ARE_FATAL);
  if (ranks.any(status != MPI_SUCCESS))
    fail("MPI cannot make a window on this transport; with Open MPI, see --mca osc");
  return window;
}

std::unique_ptr<Transport> make_transport(const Communicator& world, TransportKind kind) {
  if (kind == TransportKind::shmem && !has_shmem()) refuse("this build has no OpenSHMEM; take another transport");
  if (kind == TransportKind::starpu || world.size() == 1) return nullptr;
  if (kind == TransportKind::two_sided) return std::make_unique<MpiTransport<TwoSidedChannel>>(world);
  if (kind == TransportKind::one_sided) return std::make_unique<MpiTransport<OneSidedChannel>>(world);
  return shmem_transport(world);
}

}  // namespace startile::detail
