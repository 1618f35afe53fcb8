#pragma once

#include <functional>
#include <optional>

#include "config/mpi/communicator.hpp"

namespace startile::detail {

/// Rank 0 as side 0 and one other rank as side 1, with a communicator of their own.
class RankPair {
 public:
  /// Collective over `world`. Without a `peer` it takes the first rank on another node, or failing that rank 1.
  RankPair(const Communicator& world, const Communicator& node, std::optional<int> peer);

  /// Side 1's rank in the world.
  [[nodiscard]] int peer() const { return peer_; }
  [[nodiscard]] bool on_one_node() const { return on_one_node_; }
  [[nodiscard]] bool has_this_rank() const { return both_.has_value(); }

  // The rest is for the two ranks only.
  [[nodiscard]] const Communicator& both() const { return *both_; }
  [[nodiscard]] int side() const { return both_->rank(); }

 private:
  int peer_;
  bool on_one_node_;
  std::optional<Communicator> both_;
};

/// Like Communicator::together, for a long step that only some ranks work on. The others sleep: polling would take
/// the cores that they may share with those ranks.
void while_others_sleep(const Communicator& world, const std::function<void()>& step);

}  // namespace startile::detail
