#include "data/dense/cyclic_order.hpp"

namespace startile::detail {
namespace {

CyclicAxis in_one_block(Index size) { return {size, std::max<Index>(size, 1)}; }

/// From an index to the end of its block.
Index rest_of_block(const CyclicAxis& axis, Index index) {
  return index < axis.first_block ? axis.first_block - index : axis.block - (index - axis.first_block) % axis.block;
}

/// Axes that deal their parts alike come out equal.
CyclicAxis from_first_index(const CyclicAxis& axis) {
  const Index first_block = rest_of_block(axis, axis.start);
  if (axis.places == 1 || first_block >= axis.size) return in_one_block(axis.size);
  return {axis.size, axis.block, axis.places, 0, 0, first_block};
}

}  // namespace

CyclicOrder::CyclicOrder(const Axis& cuts) : axis_(in_one_block(cuts.size())), turns_{{cuts}} { alternate(); }

CyclicOrder::CyclicOrder(const CyclicAxis& axis, Index edge) : axis_(from_first_index(axis)) {
  for (int turn = 0; turn < axis_.places; ++turn) {
    const Index share = axis_.count_before(axis_.size, turn);
    const Index count = std::max<Index>(1, ceil_div(share, edge + edge / 8));
    const Index multiple = edge >= 128 ? 8 : 1;
    turns_.push_back({Axis(share, std::max<Index>(1, ceil_div(ceil_div(share, count), multiple) * multiple))});
  }
  alternate();
}

void CyclicOrder::alternate() {
  std::vector<Index> starts{0};
  for (Index round = 0; starts.back() < axis_.size; ++round) {
    for (int turn = 0; turn < axis_.places; ++turn) {
      Turn& own = turns_[turn];
      if (round >= own.cuts.count()) continue;
      own.tiles.push_back(std::ssize(origins_));
      origins_.push_back({turn, own.cuts.start(round)});
      starts.push_back(starts.back() + own.cuts.extent(round));
    }
  }
  cuts_ = Axis(std::move(starts));
}

int CyclicOrder::place_of(Index tile, const CyclicAxis& axis) const {
  return (axis.place_of(axis.start) + origins_[tile].turn) % axis.places;
}

Index CyclicOrder::local_start(Index tile, const CyclicAxis& axis) const {
  return axis.count_before(axis.start, place_of(tile, axis)) + origins_[tile].start;
}

CyclicOrder::Span CyclicOrder::locate(Index index) const {
  const int turn = axis_.place_of(index);
  const Turn& own = turns_[turn];
  const Index local = axis_.count_before(index, turn);
  const Index k = own.cuts.find(local);
  return {own.tiles[k], local - own.cuts.start(k),
          std::min(rest_of_block(axis_, index), own.cuts.start(k + 1) - local)};
}

bool are_dealt_alike(const CyclicAxis& one, const CyclicAxis& other) {
  const CyclicAxis a = from_first_index(one);
  const CyclicAxis b = from_first_index(other);
  return a.places == b.places && a.block == b.block && a.first_block == b.first_block;
}

Index longest_share(const CyclicAxis& axis) {
  const CyclicAxis part = from_first_index(axis);
  Index longest = 0;
  for (int turn = 0; turn < part.places; ++turn) longest = std::max(longest, part.count_before(part.size, turn));
  return longest;
}

}  // namespace startile::detail
