#include "config/mpi/shmem_transport.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "config/message.hpp"

#ifdef STARTILE_WITH_SHMEM
#include <shmem.h>
#endif

namespace startile::detail {

// Open MPI 4.1 crashes in shmem_finalize: its memory hook calls into a one-sided component that it has unloaded.
void prepare_for_shmem(ScopedEnvironment& variables) { variables.set_default("OMPI_MCA_memory", "^patcher"); }

#ifdef STARTILE_WITH_SHMEM
namespace {

/// Zeros at the same place of every rank's symmetric heap.
template <class T>
using Symmetric = std::unique_ptr<T, void (*)(void*)>;

template <class T>
Symmetric<T> symmetric(const Communicator& ranks, Index count) {
  const Index bytes = std::max<Index>(ranks.max(count), 1) * Index{sizeof(T)};
  Symmetric<T> memory(static_cast<T*>(shmem_calloc(1, bytes)), shmem_free);
  if (ranks.any(!memory)) fail("OpenSHMEM's heap has no room for {} bytes; raise SHMEM_SYMMETRIC_SIZE", bytes);
  return memory;
}

/// A rank puts its parcel, and then the exchange's number. Two inboxes take turns, which is enough without any
/// acknowledgement: a neighbour is two exchanges ahead only after it has heard from this rank in between.
class ShmemChannel final : public Channel {
 public:
  ShmemChannel(const Communicator& ranks, ExchangePlan plan)
      : plan_(std::move(plan)),
        rank_(ranks.rank()),
        inbox_bytes_(ranks.max(plan_.received)),
        inboxes_(symmetric<std::byte>(ranks, 2 * inbox_bytes_)),
        arrivals_(symmetric<long>(ranks, ranks.size())) {
    shmem_barrier_all();  // no put may come before the zeros
  }

  const std::byte* exchange(const std::byte* parcels) override {
    std::byte* inbox = inboxes_.get() + ++number_ % 2 * inbox_bytes_;
    for (const auto& to : plan_.neighbours) {
      shmem_putmem_nbi(inbox + to.lands_at, parcels + to.send_at, to.send_count, to.rank);
    }
    shmem_fence();
    for (const auto& to : plan_.neighbours) shmem_long_p(arrivals_.get() + rank_, number_, to.rank);
    shmem_quiet();
    for (const auto& from : plan_.neighbours) shmem_long_wait_until(arrivals_.get() + from.rank, SHMEM_CMP_GE, number_);
    return inbox;
  }

 private:
  ExchangePlan plan_;
  int rank_;
  Index inbox_bytes_;
  Symmetric<std::byte> inboxes_;
  Symmetric<long> arrivals_;  // by sender
  long number_ = 0;
};

class ShmemTransport final : public Transport {
 public:
  explicit ShmemTransport(const Communicator& world) : ranks_(world.get()), sums_(symmetric<Sum>(world, 2)) {
    for (Sum& arrays : std::span(sums_.get(), 2)) arrays.sync.fill(SHMEM_SYNC_VALUE);
    shmem_barrier_all();
  }

  std::unique_ptr<Channel> open(ExchangePlan plan) override {
    return std::make_unique<ShmemChannel>(ranks_, std::move(plan));
  }

  // A reduction's arrays are free again only when all ranks have left it, so two sets take turns.
  void sum(std::span<Index> values) override {
    auto& [terms, totals, work, sync] = sums_.get()[turn_ = 1 - turn_];
    std::copy(values.begin(), values.end(), terms.begin());
    shmem_long_sum_to_all(totals.data(), terms.data(), static_cast<int>(values.size()), 0, 0, ranks_.size(),
                          work.data(), sync.data());
    std::copy_n(totals.begin(), values.size(), values.begin());
  }

 private:
  struct Sum {
    std::array<long, longest_sum> terms;
    std::array<long, longest_sum> totals;
    std::array<long, longest_sum + SHMEM_REDUCE_MIN_WRKDATA_SIZE> work;
    std::array<long, SHMEM_REDUCE_SYNC_SIZE> sync;
  };

  Communicator ranks_;
  Symmetric<Sum> sums_;
  int turn_ = 0;
};

}  // namespace

bool has_shmem() { return true; }

std::unique_ptr<Transport> shmem_transport(const Communicator& world) {
  // shmem_finalize ends MPI too, and runs before the handler that would do so.
  static const bool started = [] {
    int threading = 0;
    return shmem_init_thread(SHMEM_THREAD_MULTIPLE, &threading) == 0 && std::atexit(shmem_finalize) == 0 &&
           threading >= SHMEM_THREAD_SERIALIZED;
  }();
  if (world.any(!started)) fail("OpenSHMEM cannot start for use by several threads; take another transport");
  if (world.any(shmem_my_pe() != world.rank() || shmem_n_pes() != world.size())) {
    refuse("OpenSHMEM needs all processes of the job, in their own order");
  }
  return std::make_unique<ShmemTransport>(world);
}
#else
bool has_shmem() { return false; }
std::unique_ptr<Transport> shmem_transport(const Communicator& /*world*/) { return nullptr; }
#endif

}  // namespace startile::detail
