#pragma once

#include <numeric>

#include "learning/data/random.hpp"
#include "learning/network/chunk.hpp"

namespace startile::learning {

/// Which samples each step takes. An epoch shuffles them all, and cuts them into batches of nearly one size, so no
/// step rests on a few that were left over.
class Batches {
 public:
  Batches(Index samples, Index batch, std::uint64_t seed)
      : order_(samples), per_epoch_(parts_needed(samples, batch)), seed_(seed) {}

  [[nodiscard]] Index per_epoch() const { return per_epoch_; }

  /// Valid until the next call.
  std::span<const Index> at(Index step) {
    if (step / per_epoch_ != epoch_) shuffle(step / per_epoch_);
    return part_of(order_, step % per_epoch_, per_epoch_);
  }

 private:
  // std::shuffle gives another order with each standard library.
  void shuffle(Index epoch) {
    std::iota(order_.begin(), order_.end(), 0);
    for (Index k = 1; k < std::ssize(order_); ++k)
      std::swap(order_[k],
                order_[static_cast<Index>(uniform(seed_, Purpose::order, epoch, k) * static_cast<double>(k + 1))]);
    epoch_ = epoch;
  }

  std::vector<Index> order_;
  Index per_epoch_;
  std::uint64_t seed_;
  Index epoch_ = -1;
};

}  // namespace startile::learning
