#include "tasks/dense/redistribute.hpp"

#include <map>
#include <memory>

#include "codelets/dense/triangular.hpp"
#include "tasks/dense/spare_tile.hpp"

namespace startile::detail {
namespace {

/// Consecutive indices that are consecutive in a source tile and in a target tile.
struct IndexRun {
  Index first;
  int length;
  int in_source;
  int in_parcel;
  int in_target;
};

/// The indices that a tile of one order shares with a tile of another.
struct SharedIndices {
  Index source;
  Index count = 0;
  std::vector<IndexRun> runs{};

  [[nodiscard]] Index first() const { return runs.front().first; }
  [[nodiscard]] Index last() const { return runs.back().first + runs.back().length - 1; }
};
using Shared = std::shared_ptr<const SharedIndices>;

/// For each target tile, what it gets from each source tile.
std::vector<std::vector<Shared>> shared_indices(const CyclicOrder& from, const CyclicOrder& to) {
  std::map<std::pair<Index, Index>, SharedIndices> by_tiles;
  for (Index index = 0; index < to.cuts().size();) {
    const CyclicOrder::Span source = from.locate(index);
    const CyclicOrder::Span target = to.locate(index);
    const auto length = static_cast<int>(std::min(source.length, target.length));
    SharedIndices& shared = by_tiles.try_emplace({target.tile, source.tile}, SharedIndices{source.tile}).first->second;
    shared.runs.push_back({index, length, static_cast<int>(source.offset), static_cast<int>(shared.count),
                           static_cast<int>(target.offset)});
    shared.count += length;
    index += length;
  }
  std::vector<std::vector<Shared>> by_target(to.cuts().count());
  for (auto& [tiles, shared] : by_tiles)
    by_target[tiles.first].push_back(std::make_shared<SharedIndices>(std::move(shared)));
  return by_target;
}

/// The entries that a source tile shares with a target tile.
struct SharedEntries {
  Shared rows;
  Shared cols;
  Region region;

  [[nodiscard]] bool has(Index i, Index j) const {
    return j >= region.first_col && j < region.end_col && (!region.triangle || is_within(*region.triangle, i, j));
  }
  [[nodiscard]] bool is_empty() const { return !has(rows->first(), cols->last()) && !has(rows->last(), cols->first()); }
  [[nodiscard]] bool is_whole() const { return has(rows->first(), cols->last()) && has(rows->last(), cols->first()); }

  /// Submits their copy. `here` and `there` say which offsets of a run apply to the two tiles.
  template <class T>
  void copy(const Tile<T>& from, int IndexRun::*here, const Tile<T>& to, int IndexRun::*there) const {
    const auto work = [*this, here, there](In<T> source, InOut<T> target) {
      for (const IndexRun& across : cols->runs) {
        for (int j = 0; j < across.length; ++j) {
          for (const IndexRun& down : rows->runs) {
            const Index diagonal = across.first + j - down.first;
            const Index begin = region.triangle == Triangle::lower ? std::max<Index>(diagonal, 0) : 0;
            const Index end =
                region.triangle == Triangle::upper ? std::min<Index>(diagonal + 1, down.length) : down.length;
            if (begin >= end) continue;
            std::copy_n(&source(down.*here + begin, across.*here + j), end - begin,
                        &target(down.*there + begin, across.*there + j));
          }
        }
      }
    };
    submit_on_host<In<T>, InOut<T>>("redistribute", work, from, to);
  }

  template <class T>
  void deliver(const Tile<T>& from, const Tile<T>& to) const {
    if (from.owner() == to.owner()) return copy(from, &IndexRun::in_source, to, &IndexRun::in_target);
    SpareTile<T> parcel(*from.store, rows->count, cols->count, from.owner());
    copy(from, &IndexRun::in_source, (*parcel).overwritten_if(true), &IndexRun::in_parcel);
    copy(*parcel, &IndexRun::in_parcel, to, &IndexRun::in_target);
    (*parcel).discard();
  }
};

}  // namespace

template <Scalar T>
void redistribute(const Ordered<T>& from, const Ordered<T>& to, const Region& region) {
  const std::vector<std::vector<Shared>> down = shared_indices(from.rows, to.rows);
  const std::vector<std::vector<Shared>> across = shared_indices(from.cols, to.cols);
  to.tiles.drop_copies();
  // Few parcels are on their way at once, so that the next ones reuse their memory while it is in the cache.
  Context& context = to.tiles.context();
  const Index window = Index{context.starpu().cpu_workers()} << 22U;
  const Index others = context.retiring().level();
  std::vector<SharedEntries> pieces;
  for (Index i = 0; i < std::ssize(down); ++i) {
    for (Index j = 0; j < std::ssize(across); ++j) {
      pieces.clear();
      for (const Shared& cols : across[j]) {
        for (const Shared& rows : down[i]) pieces.push_back({rows, cols, region});
      }
      bool overwrites = std::ranges::all_of(pieces, &SharedEntries::is_whole);
      for (const SharedEntries& piece : pieces) {
        const Tile<T> source = from.tiles(piece.rows->source, piece.cols->source);
        if (piece.is_empty() || !(to.tiles.is_local(i, j) || from.tiles.is_local(source.i, source.j))) continue;
        piece.deliver(source, to.tiles(i, j).overwritten_if(std::exchange(overwrites, false)));
        context.retiring().throttle(others + window, others + window / 2);
      }
    }
  }
}

#define INSTANTIATE(T) template void redistribute(const Ordered<T>&, const Ordered<T>&, const Region&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
