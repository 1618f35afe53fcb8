// Renumbering the unknowns of a square sparse matrix, so that neighbours lie close in memory and on one rank.
// All calls are collective, and no result depends on the number of ranks.
#pragma once

#include <optional>

#include "data/sparse/node_matrix.hpp"

namespace startile::detail {

/// Of a matrix's rows, as far as this rank has them. Each row's columns ascend.
struct RowPattern {
  const Communicator& world;
  Tops tops;
  std::span<const Index> starts;
  std::span<const Index> columns;

  template <class T>
  explicit RowPattern(const SparseRows<T>& a)
      : world(a.context->world()),
        tops(world.running_sums(a.own.rows())),
        starts(a.own.starts),
        columns(a.own.columns) {}

  [[nodiscard]] Index top() const { return tops[world.rank()]; }
  [[nodiscard]] Index bottom() const { return tops[world.rank() + 1]; }
  [[nodiscard]] std::span<const Index> row(Index i) const {
    return columns.subspan(starts[i - top()], starts[i - top() + 1] - starts[i - top()]);
  }
};

/// A renumbering, for the numbers that this rank has as rows.
struct Permutation {
  Buffer<Index> old_of_new;
  Buffer<Index> new_of_old;
};

/// How many consecutive rows, up to 6, have the same columns throughout a sample, as the unknowns of a mesh's node do.
int guess_block_size(const RowPattern& a);

/// Whether a product would find few of the elements that it needs in the cache. It looks at about 2,000 rows. The
/// unknowns of a node count as one.
bool is_scattered(const RowPattern& a, int block_size);

/// Reverse Cuthill-McKee, with each node's `block_size` unknowns kept together. Unless it must `insist`, it returns
/// nothing for a graph that has no narrow band in any order, or is mostly long chains or tiny components.
std::optional<Permutation> reverse_cuthill_mckee(const RowPattern& a, int block_size, bool insist);

/// With as many rows on each rank as A has.
template <Scalar T>
SparseRows<T> renumbered(const SparseRows<T>& a, const Permutation& permutation);

}  // namespace startile::detail
