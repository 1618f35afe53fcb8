#include "config/mpi/communicator.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <numeric>
#include <thread>

#include "config/timeline/timeline.hpp"
#include "startile/config/error.hpp"

namespace startile::detail {
namespace {

MPI_Comm duplicate(MPI_Comm parent) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(parent, &copy);
  return copy;
}

constexpr char input_mark = 'i';
constexpr char system_mark = 's';

/// The error's kind as one character, then its message.
std::string serialise(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError& e) {
    return input_mark + std::string(e.what());
  } catch (const std::bad_alloc&) {
    return system_mark + std::string("out of memory");
  } catch (const std::exception& e) {
    return system_mark + std::string(e.what());
  } catch (...) {
    return system_mark + std::string("an exception of unknown type");
  }
}

}  // namespace

Communicator::Communicator(MPI_Comm parent) : Communicator(Adopt{}, duplicate(parent)) {}

Communicator::Communicator(Adopt /*tag*/, MPI_Comm comm) : comm_(comm) {
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

Communicator::~Communicator() {
  int finalised = 0;
  MPI_Finalized(&finalised);
  if (finalised == 0) MPI_Comm_free(&comm_);
}

Communicator Communicator::on_this_node() const {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  return {Adopt{}, node};
}

void Communicator::barrier() const {
  const TracedWait waiting(size_ > 1);
  MPI_Barrier(comm_);
}

void Communicator::reduce(void* values, std::size_t count, MPI_Datatype type, std::size_t size, MPI_Op op) const {
  const TracedWait waiting(size_ > 1);
  constexpr std::size_t most_at_once = std::size_t{1} << 24U;
  for (std::size_t done = 0; done < count; done += most_at_once) {
    MPI_Allreduce(MPI_IN_PLACE, static_cast<char*>(values) + done * size,
                  static_cast<int>(std::min(most_at_once, count - done)), type, op, comm_);
  }
}

void Communicator::broadcast_bytes(void* bytes, std::size_t count, int root) const {
  const TracedWait waiting(size_ > 1);
  MPI_Bcast(bytes, static_cast<int>(count), MPI_BYTE, root, comm_);
}

std::vector<std::string> Communicator::gather(const std::string& text) const {
  const TracedWait waiting(size_ > 1);
  const auto length = static_cast<int>(text.size());
  std::vector<int> lengths(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm_);
  std::vector<int> starts(size_ + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(starts.back(), '\0');
  MPI_Allgatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, comm_);
  std::vector<std::string> texts;
  texts.reserve(size_);
  for (int rank = 0; rank < size_; ++rank) texts.push_back(all.substr(starts[rank], lengths[rank]));
  return texts;
}

std::vector<Index> Communicator::gather(std::span<const Index> numbers) const {
  const TracedWait waiting(size_ > 1);
  const auto count = static_cast<int>(numbers.size());
  std::vector<int> counts(size_);
  MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, comm_);
  std::vector<int> starts(size_ + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  std::vector<Index> all(starts.back());
  MPI_Allgatherv(numbers.data(), count, MPI_INT64_T, all.data(), counts.data(), starts.data(), MPI_INT64_T, comm_);
  return all;
}

std::vector<Index> Communicator::running_sums(Index value) const {
  const TracedWait waiting(size_ > 1);
  std::vector<Index> sums(size_ + 1);
  MPI_Allgather(&value, 1, MPI_INT64_T, &sums[1], 1, MPI_INT64_T, comm_);
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  return sums;
}

void Communicator::exchange_bytes(const std::vector<std::span<const std::byte>>& parcels,
                                  const std::function<void*(int, Index)>& make_room) const {
  const TracedWait waiting(size_ > 1);
  std::vector<Index> sent(size_);
  std::vector<Index> received(size_);
  for (int rank = 0; rank < size_; ++rank) sent[rank] = std::ssize(parcels[rank]);
  MPI_Alltoall(sent.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, comm_);
  std::vector<char*> places(size_);
  together([&] {
    for (int rank = 0; rank < size_; ++rank) {
      if (received[rank] > 0) places[rank] = static_cast<char*>(make_room(rank, received[rank]));
    }
  });
  std::vector<MPI_Request> requests;
  const auto post = [&](auto transfer, auto* bytes, Index count, int rank) {
    constexpr Index most_at_once = Index{1} << 30U;
    for (Index done = 0; done < count; done += most_at_once) {
      transfer(bytes + done, static_cast<int>(std::min(most_at_once, count - done)), MPI_BYTE, rank, 0, comm_,
               &requests.emplace_back());
    }
  };
  for (int rank = 0; rank < size_; ++rank) post(MPI_Irecv, places[rank], received[rank], rank);
  for (int rank = 0; rank < size_; ++rank) post(MPI_Isend, parcels[rank].data(), sent[rank], rank);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

Index Communicator::patient_max(Index value) const {
  using Clock = std::chrono::steady_clock;
  using std::chrono::microseconds;
  if (size_ == 1) return value;
  const TracedWait waiting;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, comm_, &request);
  const Clock::time_point start = Clock::now();
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > microseconds(200))
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, microseconds(1000)));
  }
  return value;  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test has completed the request
}

void Communicator::agree(const std::exception_ptr& error) const {
  const int first = min(error ? rank_ : size_);
  if (first == size_) return;
  const std::string text = broadcast(error ? serialise(error) : "", first);
  if (text.front() == input_mark) throw InputError(text.substr(1));
  throw SystemError(text.substr(1));
}

}  // namespace startile::detail
