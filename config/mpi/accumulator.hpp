// Ways to add one rank's vector to another's, for `startile bandwidth`.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "config/mpi/rank_pair.hpp"

namespace startile::detail {

/// A vector of doubles on each rank of a pair. Both ranks make, call and destroy it together.
class Accumulator {
 public:
  Accumulator() = default;
  Accumulator(const Accumulator&) = delete;
  Accumulator& operator=(const Accumulator&) = delete;
  virtual ~Accumulator() = default;

  /// Adds the vector of side `from`, which is 0 or 1, to the other side's. It may return early.
  virtual void add_from(int from) = 0;
  /// Waits for this rank's part in all additions, and shows its vector to `use`, which may change it.
  virtual void access(const std::function<void(std::span<double>)>& use) = 0;
};

/// MPI_Send, MPI_Recv and add_vector.
std::unique_ptr<Accumulator> two_sided_accumulator(const RankPair& pair, Index elements);

/// MPI_Accumulate into a window. Throws SystemError on both ranks if MPI cannot make one.
std::unique_ptr<Accumulator> one_sided_accumulator(const RankPair& pair, Index elements);

/// y += x, by the loop that MPI_Accumulate uses, so that methods differ only in how the data moves.
void add_vector(const double* x, double* y, int elements);

}  // namespace startile::detail
