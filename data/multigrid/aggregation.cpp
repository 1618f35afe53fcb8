// Vaněk, Mandel and Brezina's greedy aggregation, made parallel.
//
// A node whose mutual neighbours are all free becomes a root, and takes them. Taken in the order of the nodes, that
// packs a mesh more tightly than a random order would. So the nodes are cut into long strips, by their number alone,
// and each strip proposes roots in its order. An aggregate may reach into other strips. Where two want one node, the
// strip of the better priority wins, and the other tries again. The nodes that are left then join a neighbour.
#include "data/multigrid/aggregation.hpp"

#include <numeric>
#include <unordered_set>

namespace startile::detail {
namespace {

constexpr Index longest_strip = 1 << 17;
constexpr int joining_rounds = 3;

class Aggregation {
 public:
  Aggregation(const WorkerPool& pool, const NodeMatrix<Strength>& strengths)
      : pool_(pool),
        world_(pool.ranks()),
        length_(ceil_div(strengths.rows.back(), ceil_div(strengths.rows.back(), longest_strip))),
        tops_(in_whole_strips(strengths.rows)),
        rows_(world_, strengths, {nodes_between(std::max(top(), strengths.rows[world_.rank() + 1]), bottom())}),
        places_(world_, tops_,
                {strengths.columns, rows_.fetched.columns,
                 nodes_between(strengths.first_row, std::min(top(), strengths.rows[world_.rank() + 1]))}),
        roots_(places_.size()) {
    for (Index first = top(); first < bottom(); first += length_) {
      strips_.push_back(
          {first, std::min(first + length_, bottom()), static_cast<Priority>(first / length_ * 0x9e3779b1U)});
    }
  }

  /// The root of each of the nodes that this rank has in the matrix.
  Buffer<Index> find_roots() && {
    Buffer<Priority> bids(places_.size());
    std::fill(roots_.begin() + places_.own(), roots_.end(), Aggregates::none);
    for_each_strip(
        [&](Strip& strip) { std::fill_n(&roots_[strip.first - top()], strip.end - strip.first, Aggregates::none); });
    do {
      std::fill(bids.begin() + places_.own(), bids.end(), no_bid);
      for_each_strip([&](Strip& strip) { propose(strip, bids); });
      for (const Strip& strip : strips_) {
        for (const Index place : strip.wanted_outside) bids[place] = std::min(bids[place], strip.priority);
      }
      places_.agree_on_least(bids);
      for_each_strip([&](Strip& strip) { settle(strip, bids); });
      places_.agree_on_least(roots_);
    } while (world_.any(std::ranges::any_of(strips_, &Strip::tries_again)));

    for (int round = 0; round < joining_rounds; ++round) {
      for_each_strip([&](Strip& strip) { choose_neighbours(strip, round == 0 ? mutual : one_way); });
      for_each_strip([&](Strip& strip) { join(strip, round + 1 == joining_rounds); });
      places_.fill(roots_);
    }
    if (tops_ == rows_.own.rows) return roots_.resize(places_.own()), std::move(roots_);
    Buffer<Index> own(rows_.own.own_rows());
    for (Index i = 0; i < std::ssize(own); ++i) own[i] = roots_[places_.of(rows_.own.first_row + i)];
    return own;
  }

 private:
  using Priority = std::uint32_t;  // the least wins
  static constexpr Priority no_bid = UINT32_MAX;

  struct Strip {
    Index first;
    Index end;
    Priority priority;
    bool tries_again = true;
    std::vector<Index> proposed{};
    std::unordered_set<Index> wanted_outside{};
    /// Nodes that are in no aggregate yet, each with the root that it will join.
    std::vector<std::pair<Index, Index>> left{};
  };

  [[nodiscard]] Index top() const { return tops_[world_.rank()]; }
  [[nodiscard]] Index bottom() const { return tops_[world_.rank() + 1]; }

  /// A strip goes to the rank that has its first node.
  [[nodiscard]] Tops in_whole_strips(Tops tops) const {
    const Index count = tops.back();
    for (Index& cut : tops) cut = std::min(count, ceil_div(cut, length_) * length_);
    return tops;
  }

  static std::vector<Index> nodes_between(Index first, Index end) {
    std::vector<Index> nodes(std::max<Index>(end - first, 0));
    std::iota(nodes.begin(), nodes.end(), first);
    return nodes;
  }

  void for_each_strip(const std::function<void(Strip&)>& work) {
    pool_.together("aggregate", std::ssize(strips_), [&](Index k) { work(strips_[k]); });
  }

  /// Whether test(place) holds for a node and all its mutual neighbours.
  template <class Test>
  [[nodiscard]] bool all_around(Index node, Test test) const {
    if (!test(node - top())) return false;
    const NodeRow<Strength> row = rows_.row(node);
    for (int k = 0; k < row.count; ++k) {
      if (row.values[k] >= mutual && !test(places_.of(row.columns[k]))) return false;
    }
    return true;
  }

  /// Writes only the bids for the strip's own nodes.
  void propose(Strip& strip, Buffer<Priority>& bids) const {
    std::fill_n(&bids[strip.first - top()], strip.end - strip.first, no_bid);
    strip.proposed.clear();
    strip.wanted_outside.clear();
    if (!strip.tries_again) return;
    const auto is_inside = [first = strip.first - top(), end = strip.end - top()](Index place) {
      return place >= first && place < end;
    };
    const auto is_free = [&](Index place) {
      return roots_[place] == Aggregates::none &&
             (is_inside(place) ? bids[place] == no_bid : !strip.wanted_outside.contains(place));
    };
    const auto bid = [&](Index place) {
      is_inside(place) ? void(bids[place] = strip.priority) : void(strip.wanted_outside.insert(place));
      return true;
    };
    for (Index node = strip.first; node < strip.end; ++node) {
      if (!all_around(node, is_free)) continue;
      const NodeRow<Strength> row = rows_.row(node);
      if (std::none_of(row.values, row.values + row.count, [](Strength s) { return s >= mutual; })) continue;
      if (all_around(node, bid)) strip.proposed.push_back(node);
    }
  }

  /// No two winners share a node, so the strips write different places.
  void settle(Strip& strip, const Buffer<Priority>& bids) {
    strip.tries_again = false;
    for (const Index root : strip.proposed) {
      const bool has_won = all_around(root, [&](Index place) { return bids[place] == strip.priority; }) &&
                           all_around(root, [&](Index place) { return roots_[place] = root, true; });
      strip.tries_again = strip.tries_again || !has_won;
    }
  }

  /// The first round, which follows mutual entries only, also finds the nodes that are left.
  void choose_neighbours(Strip& strip, Strength least) const {
    const auto choose = [&](Index node, Index& root) {
      const NodeRow<Strength> row = rows_.row(node);
      int best = least - 1;
      int strongest = weak;
      for (int k = 0; k < row.count; ++k) {
        const Index there = roots_[places_.of(row.columns[k])];
        const int strength = row.values[k] & -static_cast<int>(there != Aggregates::none);
        root = strength > best ? there : root;
        best = std::max(best, strength);
        strongest = std::max<int>(strongest, row.values[k]);
      }
      return strongest != weak;
    };
    for (auto& [node, root] : strip.left) choose(node, root);
    for (Index node = strip.first; least == mutual && node < strip.end; ++node) {
      if (Index root = roots_[node - top()]; root == Aggregates::none && choose(node, root))
        strip.left.emplace_back(node, root);
    }
  }

  /// In the end, a node that has found no aggregate is one by itself.
  void join(Strip& strip, bool is_last) {
    for (const auto& [node, root] : strip.left)
      roots_[node - top()] = is_last && root == Aggregates::none ? node : root;
    std::erase_if(strip.left, [](const auto& choice) { return choice.second != Aggregates::none; });
  }

  const WorkerPool& pool_;
  const Communicator& world_;
  Index length_;
  Tops tops_;
  Reach<Strength> rows_;
  Ghosts places_;
  Buffer<Index> roots_;
  std::vector<Strip> strips_;
};

/// Collective. For items of which some are Aggregates::none.
Ghosts ghosts_among(const Communicator& world, const Tops& tops, const Buffer<Index>& items) {
  const Index top = tops[world.rank()];
  const Index bottom = tops[world.rank() + 1];
  const auto is_foreign = [=](Index item) { return (item < top || item >= bottom) && item != Aggregates::none; };
  std::vector<Index> foreign;
  if (bottom - top < tops.back()) std::ranges::copy_if(items, std::back_inserter(foreign), is_foreign);
  return {world, tops, {foreign}};
}

}  // namespace

PlacedAggregates::PlacedAggregates(const WorkerPool& pool, const Buffer<Index>& numbers, Tops coarse)
    : tops(std::move(coarse)), places(ghosts_among(pool.ranks(), tops, numbers)), of_node(numbers.size()) {
  for_each_run(pool, "aggregate", std::ssize(numbers), std::ssize(numbers), [&](Index first, Index end) {
    for (Index j = first; j < end; ++j)
      of_node[j] = static_cast<int>(numbers[j] != Aggregates::none ? places.of(numbers[j]) : nowhere());
  });
}

Aggregates aggregate(const WorkerPool& pool, const NodeMatrix<Strength>& strengths) {
  const Communicator& world = pool.ranks();
  Aggregates found{Aggregation(pool, strengths).find_roots(), {}};
  Buffer<Index>& roots = found.of_node;
  const Index top = strengths.first_row;
  const Index bottom = top + std::ssize(roots);
  found.roots.resize(roots.size());
  Index* next = found.roots.data();
  for (Index node = top; node < bottom; ++node) *next = node, next += roots[node - top] == node ? 1 : 0;
  found.roots.resize(next - found.roots.data());
  const std::vector<Index> before = world.running_sums(std::ssize(found.roots));
  found.count = before.back();
  const Ghosts places = ghosts_among(world, strengths.rows, roots);
  Buffer<Index> numbers(places.size());  // only those of roots are ever read
  for (Index k = 0; k < std::ssize(found.roots); ++k) numbers[found.roots[k] - top] = before[world.rank()] + k;
  places.fill(numbers);
  for_each_run(pool, "aggregate", std::ssize(roots), std::ssize(roots), [&](Index first, Index end) {
    for (Index i = first; i < end; ++i)
      roots[i] = roots[i] == Aggregates::none ? roots[i] : numbers[places.of(roots[i])];
  });
  return found;
}

}  // namespace startile::detail
