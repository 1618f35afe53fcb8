#include "data/problems/hpcg_grid.hpp"

#include <algorithm>
#include <memory>

#include "config/message.hpp"

namespace startile::detail {
namespace {

constexpr Index coarsening = Index{1} << (HpcgGrid::levels - 1U);
constexpr int stencil_points = 27;
/// With this many rows, a block's entries still have 31-bit numbers in words of 16 bits.
constexpr Index most_block_rows = Index{1} << 25U;

/// Calls visit(position) for all within a box, x fastest.
template <class Visit>
void for_each_in(const Triple& size, Visit visit) {
  for (Index z = 0; z < size[2]; ++z) {
    for (Index y = 0; y < size[1]; ++y) {
      for (Index x = 0; x < size[0]; ++x) visit(Triple{x, y, z});
    }
  }
}

Index natural_number(const Triple& at, const Triple& size) { return at[0] + size[0] * (at[1] + size[1] * at[2]); }

/// The numbers of one level's points. Each axis is divided into strands, which are a block's extent or every other
/// point of that. A strand from each axis makes a part, whose points are numbered consecutively.
class Numbering {
 public:
  Numbering(const HpcgGrid& grid, int level, const PointOrder& order, int rank)
      : ranks_(grid.ranks), stride_(order.colour_points ? 2 : 1) {
    const Triple own{rank % ranks_[0], rank / ranks_[0] % ranks_[1], rank / ranks_[0] / ranks_[1]};
    for (int axis = 0; axis < 3; ++axis) {
      size_[axis] = grid.local[axis] >> level;
      corner_[axis] = own[axis] * size_[axis];
      strand_counts_[axis] = order.cuts[axis] * stride_;
      const auto cut = [&](Index k) { return ceil_div(grid.local[axis] * k / order.cuts[axis], Index{1} << level); };
      for (Index k = 0; k < order.cuts[axis]; ++k) {
        // Odd points go first. The even ones are the coarse points, and a sweep back that ended on those would leave
        // them no residual.
        for (Index parity = stride_ - 1; parity >= 0; --parity) {
          const Index first = cut(k) + (cut(k) + parity) % stride_;
          strands_[axis].push_back({first, ceil_div(std::max<Index>(cut(k + 1) - first, 0), stride_)});
        }
      }
      find_places(axis, own[axis]);
    }
    lay_out_parts(order);
  }

  /// Where each of this rank's blocks starts, and the last ends.
  [[nodiscard]] const std::vector<Index>& block_starts() const { return block_starts_; }

  /// Calls visit(point) for a block's points, in the order of their numbers.
  template <class Visit>
  void for_each_point(Index block, Visit visit) const {
    const Index per_block = stride_ * stride_ * stride_;
    for (const Triple& part : std::span(parts_).subspan(block * per_block, per_block)) {
      const auto at = [&](int axis, Index k) { return strands_[axis][part[axis]].first + k * stride_; };
      for_each_in(size_of(part), [&](const Triple& k) { visit(Triple{at(0, k[0]), at(1, k[1]), at(2, k[2])}); });
    }
  }

  /// Among all ranks' points, for one of this rank's or one beside those. Negative outside the grid.
  [[nodiscard]] Index number(Index x, Index y, Index z) const {
    const Place& a = places_[0][x + 1];
    const Place& b = places_[1][y + 1];
    const Place& c = places_[2][z + 1];
    if (a.rank < 0 || b.rank < 0 || c.rank < 0) return -1;
    return natural_number({a.rank, b.rank, c.rank}, ranks_) * volume(size_) +
           part_starts_[natural_number({a.strand, b.strand, c.strand}, strand_counts_)] + a.position +
           a.length * (b.position + b.length * c.position);
  }

  /// A point's number if x ran fastest over the whole grid.
  [[nodiscard]] Index in_whole_grid(const Triple& at) const {
    return natural_number({corner_[0] + at[0], corner_[1] + at[1], corner_[2] + at[2]},
                          {ranks_[0] * size_[0], ranks_[1] * size_[1], ranks_[2] * size_[2]});
  }

 private:
  struct Strand {
    Index first;
    Index length;
  };

  /// Of a coordinate.
  struct Place {
    Index rank;
    Index strand;
    Index position;
    Index length;
  };

  [[nodiscard]] Triple size_of(const Triple& part) const {
    return {strands_[0][part[0]].length, strands_[1][part[1]].length, strands_[2][part[2]].length};
  }

  void find_places(int axis, Index rank) {
    std::vector<Place>& places = places_[axis];
    places.resize(size_[axis] + 2);
    for (Index strand = 0; strand < strand_counts_[axis]; ++strand) {
      const auto [first, length] = strands_[axis][strand];
      for (Index k = 0; k < length; ++k) places[1 + first + k * stride_] = {rank, strand, k, length};
    }
    (places.front() = places[size_[axis]]).rank = rank - 1;
    (places.back() = places[1]).rank = rank + 1 < ranks_[axis] ? rank + 1 : -1;
  }

  void lay_out_parts(const PointOrder& order) {
    std::vector<Triple> blocks;
    for_each_in(order.cuts, [&](const Triple& block) { blocks.push_back(block); });
    const auto colour = [](const Triple& at) { return natural_number({at[0] % 2, at[1] % 2, at[2] % 2}, {2, 2, 2}); };
    if (order.colour_blocks) std::ranges::stable_sort(blocks, {}, colour);

    part_starts_.resize(volume(strand_counts_));
    Index next = 0;
    for (const Triple& block : blocks) {
      for_each_in({stride_, stride_, stride_}, [&](const Triple& k) {
        const Triple part{block[0] * stride_ + k[0], block[1] * stride_ + k[1], block[2] * stride_ + k[2]};
        part_starts_[natural_number(part, strand_counts_)] = next;
        next += volume(size_of(parts_.emplace_back(part)));
      });
      block_starts_.push_back(next);
    }
  }

  Triple ranks_;
  Index stride_;
  Triple size_{};
  Triple corner_{};
  Triple strand_counts_{};
  std::array<std::vector<Strand>, 3> strands_;
  std::array<std::vector<Place>, 3> places_;  // from coordinate −1 on
  std::vector<Triple> parts_;                 // in order
  std::vector<Index> part_starts_;
  std::vector<Index> block_starts_{0};
};

void show_stencil_rows(const Numbering& points, Index block, bool exaggerated, const GridLevel::Visit& visit) {
  std::array<Index, stencil_points> columns{};
  std::array<double, stencil_points> values{};
  points.for_each_point(block, [&](const Triple& at) {
    const Index place = points.in_whole_grid(at);
    const double factor = !exaggerated ? 1 : place < 9 ? 1e6 * static_cast<double>(place + 2) : 1e6;
    std::size_t count = 0;
    for_each_in({3, 3, 3}, [&](const Triple& step) {
      columns[count] = points.number(at[0] + step[0] - 1, at[1] + step[1] - 1, at[2] + step[2] - 1);
      values[count] = step[0] == 1 && step[1] == 1 && step[2] == 1 ? factor * HpcgGrid::diagonal : -1;
      count += columns[count] >= 0 ? 1 : 0;
    });
    visit(std::span(columns).first(count), std::span(values).first(count));
  });
}

void check_aspect(const Triple& size, std::string_view what) {
  if (std::ranges::max(size) <= 8 * std::ranges::min(size)) return;
  refuse("{} is {}x{}x{}, and HPCG allows no side to be more than 8 times another", what, size[0], size[1], size[2]);
}

}  // namespace

void HpcgGrid::check(int rank_count) const {
  constexpr Index least = 2 * coarsening;
  constexpr Index most = 2048;  // so that the thinnest block keeps to most_block_rows
  Triple below{};
  Triple above{};
  for (int axis = 0; axis < 3; ++axis) {
    const Index size = std::clamp(local[axis], least, most);
    below[axis] = size / coarsening * coarsening;
    above[axis] = ceil_div(size, coarsening) * coarsening;
  }
  const auto text = [](const Triple& size) { return fmt::format("{}x{}x{}", size[0], size[1], size[2]); };
  if (below != local) {
    refuse(
        "a local grid of {} does not suit HPCG, which halves it three times: each side must be a multiple of {}, from "
        "{} to {}; the nearest {}",
        text(local), coarsening, least, most,
        below == above ? "is " + text(below) : "are " + text(below) + " and " + text(above));
  }
  if (std::ranges::max(ranks) > rank_count || volume(ranks) != rank_count) {
    refuse("a grid of {} ranks does not match the {} of this run", text(ranks), counted(rank_count, "rank"));
  }
  check_aspect(local, "the local grid");
  check_aspect(ranks, "the grid of ranks");
}

Index HpcgGrid::nonzeros(int level) const {
  const auto along = [&](int axis) { return 3 * ranks[axis] * (local[axis] >> level) - 2; };
  return along(0) * along(1) * along(2);
}

PointOrder HpcgGrid::natural_order() const {
  return {{1, 1, ceil_div(local[2], most_block_rows / (local[0] * local[1]) / coarsening * coarsening)}};
}

PointOrder HpcgGrid::block_order(Index blocks) const {
  const Index slabs = std::max(natural_order().cuts[2], std::min(blocks, local[2] / coarsening));
  return {.cuts = {1, std::min(ceil_div(blocks, slabs), local[1] / coarsening), slabs}, .colour_blocks = true};
}

GridLevel HpcgGrid::level(int level, const PointOrder& order, int rank, bool exaggerated) const {
  const auto points = std::make_shared<const Numbering>(*this, level, order, rank);
  const Index each = volume(order.cuts);
  const Index rows = points->block_starts().back();
  std::vector<Index> starts;
  for (Index block = 0; block <= each * volume(ranks); ++block) {
    starts.push_back(block / each * rows + points->block_starts()[block % each]);
  }
  const auto owner = [each](Index block, Index /*column*/) { return static_cast<int>(block / each); };

  GridLevel made{{Axis(std::move(starts)), Axis(), owner}, rank * each, each, stencil_points, {}, {}};
  made.rows = [=](Index block, const GridLevel::Visit& visit) {
    show_stencil_rows(*points, block % each, exaggerated, visit);
  };
  if (level + 1 == levels) return made;
  made.coarse_points = [=, coarse = Numbering(*this, level + 1, order, rank)](Index block) {
    const Index top = rank * rows + points->block_starts()[block % each];
    Buffer<int> found;
    coarse.for_each_point(block % each, [&](const Triple& at) {
      found.push_back(static_cast<int>(points->number(2 * at[0], 2 * at[1], 2 * at[2]) - top));
    });
    return found;
  };
  return made;
}

Triple cubic_ranks(Index count) {
  const auto surface = [](const Triple& size) { return size[0] * size[1] + size[1] * size[2] + size[2] * size[0]; };
  Triple best{count, 1, 1};
  for (Index z = 1; z * z * z <= count; ++z) {
    for (Index y = z; z * y * y <= count; ++y) {
      const Triple size{count / y / z, y, z};
      if (volume(size) == count && surface(size) < surface(best)) best = size;
    }
  }
  return best;
}

}  // namespace startile::detail
