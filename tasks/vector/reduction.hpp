#pragma once

#include <span>
#include <vector>

#include "codelets/vector/reduce.hpp"
#include "data/dense/tiles.hpp"

namespace startile::detail {

class TransportQueue;

/// Sums a row of Terms for each tile of a vector, and gives every rank the totals, in about log₂ P rounds.
/// The sums are exact, so their bits depend on neither the ranks nor the order. One object serves again and again.
class Reduction {
 public:
  /// The row has `records` of them, which all travel in one message. With `alone`, one rank has all the tiles, and
  /// only that rank asks for the sums. A transport queue takes the place of StarPU-MPI.
  explicit Reduction(const TileStore& vector, Index records = 1, bool alone = false, TransportQueue* queue = nullptr);

  /// Where the task for tile i leaves its terms. Only the tile's owner may read them.
  Tile<Terms> terms(Index i) { return terms_(i); }

  /// Collective. Submits the summation, and returns this rank's tile of the totals.
  Tile<Totals> sum();
  /// Collective. The same, but it waits for all tasks and returns the totals themselves.
  std::vector<Totals> await_sum();

 private:
  void add(std::initializer_list<Tile<Totals>> totals, const Tile<Totals>& result);
  void add(std::span<const Tile<Totals>> totals, std::span<const Tile<Terms>> terms, const Tile<Totals>& result);
  void sum_own_terms(const Tile<Totals>& result);

  Index records_;
  bool alone_;
  TransportQueue* queue_;
  Tiles<Terms> terms_;
  std::vector<Tile<Terms>> own_terms_;
  Tiles<Totals> running_;  // this rank's sums of its first terms
  Tiles<Totals> rounds_;   // (rank, round)
};

}  // namespace startile::detail
