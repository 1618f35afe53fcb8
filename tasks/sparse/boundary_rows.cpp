#include "tasks/sparse/boundary_rows.hpp"

#include "data/sparse/node_matrix.hpp"

namespace startile::detail {

template <Scalar T>
std::optional<Reduced<T>> reduce_boundary_rows(const SparseBlocks<T>& a, const Buffer<T>& diagonal) {
  const Csr<T>& own = a.own;
  const WorkerPool& pool = a.context->pool();
  const Communicator& world = pool.ranks();
  Buffer<T> boundary(own.rows());
  std::atomic<Index> count = 0;
  std::atomic<bool> has_positive = false;
  std::atomic<bool> has_negative = false;
  for_each_run(pool, "examine", own.rows(), own.entries(), [&](Index first, Index end) {
    Index found = 0;
    Real<T> least = 0;
    Real<T> most = 0;
    for (Index r = first; r < end; ++r) {
      Index k = own.starts[r];
      while (k < own.starts[r + 1] && (own.values[k] == T(0) || own.columns[k] == own.first_row + r)) ++k;
      boundary[r] = k == own.starts[r + 1] ? diagonal[r] : T(0);
      found += boundary[r] != T(0) ? 1 : 0;
      least = std::min(least, real_part(diagonal[r] - boundary[r]));
      most = std::max(most, real_part(diagonal[r] - boundary[r]));
    }
    count += found;
    if (most > 0) has_positive = true;
    if (least < 0) has_negative = true;
  });
  const Index boundary_rows = world.sum(count.load());
  const Real<T> sign = world.any(has_negative) && !world.any(has_positive) ? -1 : 1;
  if (boundary_rows == 0 && sign > 0) return std::nullopt;

  a.context->memory().require(3 * static_cast<double>(own.entries()) * (sizeof(Index) + sizeof(T)),
                              "a copy of this sparse matrix");
  const Ghosts places(world, world.running_sums(own.rows()), {own.columns});
  places.fill(boundary);
  Csr<T> rows{own.first_row, own.starts, Buffer<Index>(own.entries()), Buffer<T>(own.entries())};
  for_each_run(pool, "examine", own.rows(), own.entries(), [&](Index first, Index end) {
    const auto find = places.finder();
    for (Index r = first; r < end; ++r) {
      for (Index k = own.starts[r]; k < own.starts[r + 1]; ++k) {
        const Index place = find(rows.columns[k] = own.columns[k]);
        rows.values[k] = boundary[place] == T(0) ? sign * own.values[k] : T(place == r ? std::abs(boundary[r]) : 0);
      }
    }
  });
  boundary.resize(own.rows());
  return Reduced<T>{{{a.context, a.rows, a.cols, std::move(rows)},
                     a.tiling,
                     a.first_block,
                     a.own_blocks,
                     a.nonzeros,
                     a.shares,
                     a.tile},
                    sign,
                    std::move(boundary),
                    boundary_rows};
}

#define INSTANTIATE(T) \
  template std::optional<Reduced<T>> reduce_boundary_rows(const SparseBlocks<T>&, const Buffer<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
