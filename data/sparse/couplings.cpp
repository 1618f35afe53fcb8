#include "data/sparse/couplings.hpp"

#include <algorithm>
#include <set>

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {
namespace {

/// for_all(visit) calls visit(row, column, value) for each entry.
template <class T, class ForAll>
std::vector<Coupling<T>> group_by_source(const Axis& cuts, ForAll for_all) {
  // Calls visit(row, place in its source block, value), and before that enter(source block) when that changes.
  const auto for_each_entry = [&](auto enter, auto visit) {
    Index left = 0;
    Index right = 0;
    for_all([&](int row, Index col, T value) {
      if (col < left || col >= right) {
        const Index source = cuts.find(col);
        left = cuts.start(source);
        right = cuts.start(source + 1);
        enter(source);
      }
      visit(row, col - left, value);
    });
  };
  constexpr int most = Coupling<T>::most_sources;
  std::set<Index> found;
  for_each_entry([&](Index source) { found.insert(source); }, [](int, Index, T) {});
  const std::vector<Index> sources(found.begin(), found.end());
  std::vector<Coupling<T>> couplings(ceil_div<Index>(std::ssize(sources), most));
  for (Index k = 0; k < std::ssize(sources); ++k) couplings[k / most].sources.push_back(sources[k]);

  Index k = 0;
  const auto enter = [&](Index source) {
    k = std::lower_bound(sources.begin(), sources.end(), source) - sources.begin();
  };
  for_each_entry(enter, [&](int row, Index place, T value) {
    Coupling<T>& coupling = couplings[k / most];
    if (coupling.rows.empty() || coupling.rows.back().row != row) coupling.rows.push_back({row, 0});
    coupling.places.push_back({static_cast<std::uint32_t>(k % most), static_cast<std::uint32_t>(place)});
    coupling.values.push_back(value);
    coupling.rows.back().end = static_cast<int>(coupling.values.size());
  });
  return couplings;
}

}  // namespace

template <Scalar T>
std::vector<Coupling<T>> find_couplings(const RowBlock<T>& block, const Axis& cuts, bool all) {
  return group_by_source<T>(cuts, [&](auto visit) {
    for (int row = 0; row < block.rows(); ++row) {
      block.for_each_outside(row, all, [&](Index col, T value) { visit(row, col, value); });
    }
  });
}

template <Scalar T>
std::vector<Coupling<T>> find_couplings(const std::vector<LooseEntry<T>>& entries, const Axis& cuts) {
  return group_by_source<T>(cuts, [&](auto visit) {
    for (const auto& [row, col, value] : entries) visit(row, col, value);
  });
}

#define INSTANTIATE(T)                                                                     \
  template std::vector<Coupling<T>> find_couplings(const RowBlock<T>&, const Axis&, bool); \
  template std::vector<Coupling<T>> find_couplings(const std::vector<LooseEntry<T>>&, const Axis&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
