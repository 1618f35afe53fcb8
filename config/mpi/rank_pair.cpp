#include "config/mpi/rank_pair.hpp"

#include <chrono>
#include <thread>

namespace startile::detail {

RankPair::RankPair(const Communicator& world, const Communicator& node, std::optional<int> peer) {
  const bool beside_first = node.min(world.rank()) == 0;
  const int first_elsewhere = world.min(beside_first ? world.size() : world.rank());
  peer_ = peer.value_or(first_elsewhere < world.size() ? first_elsewhere : 1);
  on_one_node_ = world.any(world.rank() == peer_ && beside_first);

  const bool member = world.rank() == 0 || world.rank() == peer_;
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(world.get(), member ? 0 : MPI_UNDEFINED, world.rank(), &part);
  if (!member) return;
  both_.emplace(part);
  MPI_Comm_free(&part);
}

void while_others_sleep(const Communicator& world, const std::function<void()>& step) {
  std::exception_ptr error;
  try {
    step();
  } catch (...) {
    error = std::current_exception();
  }
  MPI_Request all_arrived = MPI_REQUEST_NULL;
  MPI_Ibarrier(world.get(), &all_arrived);
  for (int done = 0; MPI_Test(&all_arrived, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  world.agree(error);
}

}  // namespace startile::detail
