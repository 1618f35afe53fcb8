#include "data/multigrid/coarsening.hpp"

#include "data/multigrid/prolongator.hpp"

namespace startile::detail {
namespace {

/// Below this many entries, a block's tasks cost more than another worker saves.
constexpr Index least_block_entries = 100'000;

/// A coarse level may have so many times the entries of the one above. That of a mesh has at most about as many.
constexpr double most_fill = 2.5;

/// The columns in which some rows have entries.
template <class W>
std::vector<Index> columns_of(const Reach<W>& matrix, std::span<const Index> rows) {
  std::vector<Index> columns;
  for (const Index row : rows) std::copy_n(matrix.row(row).columns, matrix.row(row).count, std::back_inserter(columns));
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

/// Collective. Of Pᴴ A P, from the patterns of a few of its rows.
template <class W>
double estimate_coarse_entries(const Communicator& world, const NodeMatrix<W>& a, const Transfer<W>& transfer) {
  const NodeMatrix<W>& columns = transfer.columns;
  const Index stride = std::max<Index>(columns.rows.back() / 16, 8) | 1;
  std::vector<std::vector<Index>> samples;
  for (Index n = stride / 2 - columns.first_row; n < columns.own_rows(); n += stride) {
    if (n >= 0) samples.emplace_back(columns.row(n).columns, columns.row(n).columns + columns.row(n).count);
  }
  Index entries = 0;
  for (const NodeMatrix<W>* factor : {&a, &transfer.p}) {
    std::vector<Index> wanted;
    for (const std::vector<Index>& rows : samples) wanted.insert(wanted.end(), rows.begin(), rows.end());
    const Reach<W> matrix(world, *factor, {wanted});
    entries = 0;
    for (std::vector<Index>& rows : samples) entries += std::ssize(rows = columns_of(matrix, rows));
  }
  return static_cast<double>(world.sum(entries)) * static_cast<double>(stride);
}

/// Adds a block that ends there, unless it would be empty. Returns whether it did.
bool append_block(NodeBlocks& blocks, Index end, int owner) {
  if (end == blocks.starts.back()) return false;
  blocks.starts.push_back(end);
  blocks.owners.push_back(owner);
  return true;
}

/// Collective. Gives the transfer about `wanted` coarse blocks.
template <class W>
void merge_blocks(const Communicator& world, const NodeBlocks& fine, const Aggregates& aggregates, Index wanted,
                  Transfer<W>& transfer) {
  const Index count = std::clamp<Index>(wanted, 1, fine.count());
  const auto first_of = [&](Index group) { return group * fine.count() / count; };
  std::vector<Index> ends(count);
  for (Index group = 0; group < count; ++group) {
    ends[group] =
        std::ranges::lower_bound(aggregates.roots, fine.starts[first_of(group + 1)]) - aggregates.roots.begin();
  }
  world.sum_each(std::span(ends));
  for (Index group = 0; group < count; ++group) {
    if (append_block(transfer.coarse, ends[group], fine.owners[first_of(group)]))
      transfer.first_fine_blocks.push_back(first_of(group));
  }
  transfer.coarse.has_home_workers = fine.has_home_workers && transfer.coarse.count() == fine.count();
}

}  // namespace

NodeBlocks NodeBlocks::of(const Tiling& vectors, int unknowns) {
  NodeBlocks blocks{{0}, {}, vectors.has_home_workers, unknowns};
  for (Index i = 0; i < vectors.rows.count(); ++i) {
    append_block(blocks, ceil_div<Index>(vectors.rows.start(i + 1), unknowns), vectors.owner(i, 0));
  }
  return blocks;
}

Tops NodeBlocks::tops(int ranks) const {
  Tops tops;
  for (int rank = 0; rank <= ranks; ++rank)
    tops.push_back(starts[std::ranges::lower_bound(owners, rank) - owners.begin()]);
  return tops;
}

Tiling NodeBlocks::tiling() const {
  std::vector<Index> cuts = starts;
  for (Index& cut : cuts) cut *= unknowns;
  const auto owner = [all = std::make_shared<const std::vector<int>>(owners)](Index i, Index /*j*/) {
    return (*all)[i];
  };
  return {Axis(std::move(cuts)), Axis(), owner, {}, has_home_workers};
}

template <class W>
std::optional<Transfer<W>> coarsen(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                   const NodeBlocks& blocks, NearNullSpace<W>& near_null) {
  const Communicator& world = pool.ranks();
  scales.places.fill(near_null.values, level.a.height * near_null.vectors);
  const NodeMatrix<Strength> strengths = strength_of(pool, level, scales, near_null);
  Aggregates aggregates = aggregate(pool, strengths);
  const int k = near_null.coarse_unknowns();
  const double kept = static_cast<double>(aggregates.count) / static_cast<double>(blocks.starts.back());
  if (aggregates.count == 0 || kept > 0.8) return std::nullopt;

  // A coarse row has about three times the entries of a fine one.
  const auto fine_entries = static_cast<double>(world.sum(level.a.entries()));
  const double entries = 3 * kept * k * k * fine_entries;
  Transfer<W> transfer{{}, {}, {{0}, {}, false, k}, {}};
  merge_blocks(world, blocks, aggregates, static_cast<Index>(entries) / least_block_entries, transfer);
  scales.places.fill(aggregates.of_node);
  const PlacedAggregates placed(pool, std::exchange(aggregates, {}).of_node, transfer.coarse.tops(world.size()));
  // On a graph without locality, smoothing would fill the coarse matrix. The plain aggregates never do.
  NearNullSpace<W> coarse_near_null;
  for (const Index longest : {longest_ordinary_row(world, level.a), Index{0}}) {
    transfer.p = transfer.columns = {};
    transfer.p = near_null.vectors == 0
                     ? scalar_prolongator(pool, level, scales, strengths, placed, longest)
                     : nodal_prolongator(pool, level, scales, strengths, placed, longest, near_null, coarse_near_null);
    transfer.columns = by_columns(pool, transfer.p);
    if (estimate_coarse_entries(world, level.a, transfer) <= most_fill * fine_entries) break;
  }
  near_null = std::move(coarse_near_null);
  return transfer;
}

#define INSTANTIATE(W)                                                                                      \
  template std::optional<Transfer<W>> coarsen(const WorkerPool&, const LevelMatrix<W>&, const LevelScales&, \
                                              const NodeBlocks&, NearNullSpace<W>&);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
