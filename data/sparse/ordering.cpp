#include "data/sparse/ordering.hpp"

#include <cmath>
#include <numeric>

namespace startile::detail {
namespace {

/// Breadth-first searches over the nodes. Every rank follows the whole search, for which it needs one bit for each node
/// and the current level. Each reads its own rows alone, and the ranks exchange what they find once for each level.
class BreadthFirst {
 public:
  BreadthFirst(const RowPattern& a, int block_size)
      : a_(a), b_(block_size), top_(a.top()), bottom_(a.bottom()), is_reached_(a.tops.back() / block_size) {}

  [[nodiscard]] bool is_reached(Index node) const { return is_reached_[node]; }

  /// Calls take(level) for each level of a node's component. A node comes in the order of its first parent.
  /// It stops if that returns false.
  template <class Take>
  void search(Index start, Take take) {
    is_reached_[start] = true;
    for (level_ = {start}; !level_.empty() && take(level_); std::swap(level_, next_)) {
      expand_own();
      if (a_.world.size() > 1) merge_with_other_ranks();
    }
  }

 private:
  void expand_own() {
    constexpr Index ahead = 8;
    next_.clear();
    parents_.clear();
    const auto start_of = [&](Index k) {
      return &a_.starts[std::clamp(level_[std::min(k, std::ssize(level_) - 1)] * b_, top_, bottom_) - top_];
    };
    for (Index k = 0; k < std::ssize(level_); ++k) {
      __builtin_prefetch(start_of(k + 2 * ahead));
      __builtin_prefetch(a_.columns.data() + *start_of(k + ahead));
      __builtin_prefetch(a_.columns.data() + *start_of(k + ahead) + 7);
      for (Index row = std::max(level_[k] * b_, top_); row < std::min((level_[k] + 1) * b_, bottom_); ++row) {
        for (const Index col : a_.row(row)) {
          const Index node = b_ == 1 ? col : col / b_;
          if (is_reached_[node]) continue;
          is_reached_[node] = true;
          next_.push_back(node);
          parents_.push_back(k * b_ + row - level_[k] * b_);
        }
      }
    }
  }

  void merge_with_other_ranks() {
    std::vector<Index> found;
    for (std::size_t k = 0; k < next_.size(); ++k) {
      found.insert(found.end(), {parents_[k], next_[k]});
      is_reached_[next_[k]] = false;
    }
    found = a_.world.gather(found);
    std::vector<Index> starts(level_.size() * b_ + 1);
    for (std::size_t k = 0; k < found.size(); k += 2) ++starts[found[k] + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    next_.resize(found.size() / 2);
    for (std::size_t k = 0; k < found.size(); k += 2) next_[starts[found[k]]++] = found[k + 1];
    std::erase_if(next_, [&](Index node) {
      const bool is_repeat = is_reached_[node];
      is_reached_[node] = true;
      return is_repeat;
    });
  }

  const RowPattern& a_;
  Index b_;
  Index top_;
  Index bottom_;
  std::vector<bool> is_reached_;
  std::vector<Index> level_;
  std::vector<Index> next_;
  std::vector<Index> parents_;  // for each of next_, its row among those of the level
};

/// Collective. For each node, whether it has no entry in another's columns. Those need no search.
std::vector<bool> find_lone_nodes(const RowPattern& a, int b) {
  std::vector<std::uint64_t> own(a.tops.back() / b / 64 + 1);
  for (Index row = a.top(); row < a.bottom(); ++row) {
    const Index node = b == 1 ? row : row / b;
    const std::span<const Index> columns = a.row(row);
    const bool is_linked = std::ssize(columns) > b ||
                           (!columns.empty() && (columns.front() < node * b || columns.back() >= (node + 1) * b));
    if (is_linked) own[node / 64] |= std::uint64_t{1} << node % 64;
  }
  a.world.or_each(own);
  std::vector<bool> is_lone(a.tops.back() / b);
  for (Index node = 0; node < std::ssize(is_lone); ++node) is_lone[node] = (own[node / 64] >> node % 64 & 1U) == 0;
  return is_lone;
}

}  // namespace

int guess_block_size(const RowPattern& a) {
  constexpr Index windows = 16;
  constexpr Index height = 60;  // a multiple of each size
  const Index rows = a.tops.back();
  if (rows < 2 * windows * height) return 1;
  std::vector<Index> marks;
  for (Index window = 0; window < windows; ++window) {
    const Index first = (2 * window + 1) * (rows / height) / (2 * windows) * height;
    for (Index row = std::max(first, a.top()); row < std::min(first + height, a.bottom()); ++row) {
      marks.push_back(std::accumulate(a.row(row).begin(), a.row(row).end(), Index{0},
                                      [](Index mark, Index col) { return (mark * 31 + col) % 1'000'000'007; }));
    }
  }
  marks = a.world.gather(marks);
  for (int size = 6; size > 1; --size) {
    Index alike = 0;
    for (auto node = marks.begin(); node != marks.end(); node += size)
      alike += std::equal(node + 1, node + size, node) ? size : 0;
    if (rows % size == 0 && 4 * alike > 3 * std::ssize(marks)) return size;
  }
  return 1;
}

bool is_scattered(const RowPattern& a, int block_size) {
  constexpr Index least_nodes = 1 << 15;  // below that, a vector stays in a core's cache in any order
  constexpr Index windows = 32;
  constexpr Index height = 64;
  constexpr Index line = 8;
  constexpr std::size_t most_of_row = 128;
  const Index nodes = a.tops.back() / block_size;
  if (nodes < least_nodes) return false;
  // Each entry of a window gives its window, and the run of 8 nodes that its column is in.
  std::vector<Index> lines;
  for (Index window = 0; window < windows; ++window) {
    for (Index node = nodes / windows * window + nodes / windows / 2, end = node + height; node < end; ++node) {
      if (node * block_size < a.top() || node * block_size >= a.bottom()) continue;
      const std::span<const Index> columns = a.row(node * block_size);
      Index last = -1;
      for (const Index col : columns.first(std::min(columns.size(), most_of_row))) {
        if (std::exchange(last, col / block_size) != col / block_size) lines.push_back(last / line * windows + window);
      }
    }
  }
  lines = a.world.gather(lines);
  std::ranges::sort(lines);
  const Index distinct = std::unique(lines.begin(), lines.end()) - lines.begin();
  // A mesh in a good order has a new line for every tenth entry, and in no order for nearly each.
  return 3 * distinct > std::ssize(lines);
}

std::optional<Permutation> reverse_cuthill_mckee(const RowPattern& a, int block_size, bool insist) {
  const Index nodes = a.tops.back() / block_size;
  const std::vector<bool> is_lone = find_lone_nodes(a, block_size);
  // A first search finds a far end of each component.
  std::vector<Index> ends;
  // A mesh has about √n levels, or fewer. Each costs the ranks a message, and a wide one means a wide band.
  auto levels_left = static_cast<Index>(20 * std::sqrt(nodes));
  bool pays = true;
  BreadthFirst scout(a, block_size);
  for (Index node = 0; node < nodes && pays; ++node) {
    if (is_lone[node] || scout.is_reached(node)) continue;
    ends.push_back(node);
    scout.search(node, [&](const std::vector<Index>& level) {
      ends.back() = level.back();
      return pays = insist || (std::ssize(level) <= nodes / 4 && --levels_left >= 0);
    });
  }
  if (!pays) return std::nullopt;

  const Index top = a.top();
  const Index bottom = a.bottom();
  Permutation own{Buffer<Index>(bottom - top), Buffer<Index>(bottom - top)};
  Index next = nodes;
  const auto number = [&](Index node) {
    --next;
    for (Index r = 0; r < block_size; ++r) {
      const Index from = node * block_size + r;
      const Index to = next * block_size + r;
      if (to >= top && to < bottom) own.old_of_new[to - top] = from;
      if (from >= top && from < bottom) own.new_of_old[from - top] = to;
    }
  };
  BreadthFirst search(a, block_size);
  const auto number_from = [&](Index start) {
    if (!search.is_reached(start))
      search.search(start, [&](const std::vector<Index>& level) { return std::ranges::for_each(level, number), true; });
  };
  std::ranges::for_each(ends, number_from);
  // If the pattern is not symmetric, those searches may have missed some.
  for (Index node = 0; node < nodes; ++node) {
    if (!is_lone[node]) number_from(node);
  }
  for (Index node = nodes - 1; node >= 0; --node) {
    if (!search.is_reached(node)) number(node);
  }
  return own;
}

template <Scalar T>
SparseRows<T> renumbered(const SparseRows<T>& a, const Permutation& permutation) {
  const WorkerPool& pool = a.context->pool();
  const Buffer<Index>& order = permutation.old_of_new;
  const Reach<T> rows(pool.ranks(), view_of(a), {order});
  const Ghosts places(pool.ranks(), rows.own.cols, {a.own.columns, rows.fetched.columns});
  Buffer<Index> numbers = permutation.new_of_old;
  places.fill(numbers);

  SparseRows<T> made{a.context, a.rows, a.cols, {a.own.first_row}};
  Csr<T>& own = made.own;
  own.starts.resize(order.size() + 1);
  for_each_run(pool, "renumber", own.rows(), own.rows(), [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) own.starts[i + 1] = rows.row(order[i]).count;
  });
  std::partial_sum(own.starts.begin(), own.starts.end(), own.starts.begin());
  pool.ranks().together([&] { own.columns.resize(own.entries()), own.values.resize(own.entries()); });
  for_each_run(pool, "renumber", own.rows(), own.entries(), [&](Index first, Index end) {
    // Rows are fetched a batch at a time, so that their cache misses overlap.
    constexpr Index batch = 32;
    std::array<NodeRow<T>, batch> sources;
    std::vector<std::pair<Index, T>> entries;
    for (Index top = first; top < end; top += batch) {
      const Index count = std::min(batch, end - top);
      for (Index k = 0; k < count; ++k) {
        const NodeRow<T> row = sources[k] = rows.row(order[top + k]);
        for (const int e : {0, row.count - 1}) __builtin_prefetch(row.columns + e), __builtin_prefetch(row.values + e);
      }
      Index* column = own.columns.data() + own.starts[top];
      for (Index k = 0; k < count; ++k) {
        column = std::transform(sources[k].columns, sources[k].columns + sources[k].count, column,
                                [&](Index old) { return numbers[places.of(old)]; });
      }
      for (Index k = 0; k < count; ++k) {
        const Index start = own.starts[top + k];
        entries.resize(sources[k].count);
        for (int e = 0; e < sources[k].count; ++e) entries[e] = {own.columns[start + e], sources[k].values[e]};
        std::ranges::sort(entries, {}, &std::pair<Index, T>::first);
        for (int e = 0; e < sources[k].count; ++e) std::tie(own.columns[start + e], own.values[start + e]) = entries[e];
      }
    }
  });
  return made;
}

#define INSTANTIATE(T) template SparseRows<T> renumbered(const SparseRows<T>&, const Permutation&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
