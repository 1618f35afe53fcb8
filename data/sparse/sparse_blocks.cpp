#include "data/sparse/sparse_blocks.hpp"

#include <numeric>

#include "config/message.hpp"

namespace startile::detail {
namespace {

/// Work counts entries. A row's part in the vector updates costs about as much as this many.
constexpr Index work_per_row = 8;
/// Below this, a block's tasks cost more than another worker saves.
constexpr Index least_work = 200'000;
/// Within this, a block's rows and padded entries have 32-bit numbers, and a piece of a vector fits one message.
constexpr Index most_work = Index{1} << 29U;

template <class T>
Axis balanced_cuts(const SparseRows<T>& matrix, Index& shares) {
  const Context& context = *matrix.context;
  const Csr<T>& own = matrix.own;
  const std::vector<Index> before = context.world().running_sums(own.entries() + work_per_row * own.rows());
  const Index total = before.back();
  const Index workers = context.cuda_workers() > 0 ? context.cuda_workers() : context.cpu_workers();
  const Index each = std::max<Index>(1, ceil_div(total, most_work / 2 * workers));
  if (shares <= 0) shares = std::clamp<Index>(total / least_work, 1, each * workers);
  const Index count = shares;
  // Each cut is the number of rows that start before its share of the work; every rank counts its own.
  std::vector<Index> starts(count + 1);
  for (Index cut = 0; cut <= count; ++cut) {
    const Index goal = total / count * cut + total % count * cut / count - before[context.rank()];
    const Index* first = own.starts.data();
    starts[cut] =
        std::partition_point(first, first + own.rows(),
                             [&](const Index& start) { return start + work_per_row * (&start - first) < goal; }) -
        first;
  }
  context.world().sum_each(std::span(starts));
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return Axis(std::move(starts));
}

/// Collective. Rank r gets the elements of `array` from cuts[r] to before cuts[r + 1]; this rank's come back joined.
template <class U>
Buffer<U> redeal(const Communicator& world, Buffer<U> array, const std::vector<Index>& cuts) {
  std::vector<Buffer<U>> parcels(world.size());
  const auto part = [&](int rank) {
    return std::span<const U>(array.data() + cuts[rank], array.data() + cuts[rank + 1]);
  };
  for (int rank = 0; rank < world.size(); ++rank) {
    if (rank != world.rank()) parcels[rank].assign(part(rank).begin(), part(rank).end());
  }
  parcels = world.exchange(std::move(parcels));
  std::size_t count = part(world.rank()).size();
  for (const Buffer<U>& parcel : parcels) count += parcel.size();
  Buffer<U> joined(count);
  U* place = joined.data();
  for (int rank = 0; rank < world.size(); ++rank) {
    const std::span<const U> piece = rank == world.rank() ? part(rank) : parcels[rank];
    place = std::copy(piece.begin(), piece.end(), place);
  }
  return joined;
}

/// Collective. Gives rank r the rows from tops[r] to before tops[r + 1].
template <class T>
void move_rows(const Communicator& world, Csr<T>& own, const std::vector<Index>& tops) {
  const Index top = tops[world.rank()];
  if (!world.any(own.first_row != top || own.rows() != tops[world.rank() + 1] - top)) return;
  std::vector<Index> row_cuts(tops.size());
  std::vector<Index> entry_cuts(tops.size());
  for (std::size_t rank = 0; rank < tops.size(); ++rank) {
    row_cuts[rank] = std::clamp<Index>(tops[rank] - own.first_row, 0, own.rows());
    entry_cuts[rank] = own.starts[row_cuts[rank]];
  }
  Buffer<Index> lengths(own.rows());
  for (Index row = 0; row < own.rows(); ++row) lengths[row] = own.starts[row + 1] - own.starts[row];
  lengths = redeal(world, std::move(lengths), row_cuts);
  own.first_row = top;
  own.starts.resize(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), own.starts.begin() + 1);
  own.columns = redeal(world, std::move(own.columns), entry_cuts);
  own.values = redeal(world, std::move(own.values), entry_cuts);
}

}  // namespace

template <Scalar T>
SparseBlocks<T> cut_into_blocks(SparseRows<T> matrix, Index tile, Index shares) {
  if (tile < 0) refuse("the rows in a block must be at least 1, or 0 to choose, not {}", tile);
  const Communicator& world = matrix.context->world();
  const Axis cuts =
      tile > 0 ? Axis(matrix.rows, std::min(tile, std::max<Index>(matrix.rows, 1))) : balanced_cuts(matrix, shares);
  const Index count = cuts.count();
  const Index ranks = world.size();
  const auto first_block = [&](Index rank) { return ceil_div(rank * count, ranks); };
  std::vector<Index> tops;
  for (Index rank = 0; rank <= ranks; ++rank) tops.push_back(cuts.start(first_block(rank)));
  move_rows(world, matrix.own, tops);

  const Index first = first_block(world.rank());
  const Index end = first_block(world.rank() + 1);
  const Csr<T>& own = matrix.own;
  world.together([&] {
    for (Index block = first; block < end; ++block) {
      const Index entries =
          own.starts[cuts.start(block + 1) - own.first_row] - own.starts[cuts.start(block) - own.first_row];
      if (entries + work_per_row * cuts.extent(block) <= most_work) continue;
      refuse("a block of {} and {} is too large; choose a smaller tile", counted(cuts.extent(block), "row"),
             counted(entries, "entry"));
    }
  });
  const Index nonzeros = world.sum(own.entries());
  const auto owner = [=](Index block, Index /*column*/) { return static_cast<int>(block * ranks / count); };
  const bool is_even = tile == 0 && (end - first) % std::max(1, matrix.context->starpu().cpu_workers()) == 0;
  return {std::move(matrix), {cuts, Axis(), owner, {}, is_even}, first, end - first, nonzeros, shares, tile};
}

#define INSTANTIATE(T) template SparseBlocks<T> cut_into_blocks(SparseRows<T>, Index, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
