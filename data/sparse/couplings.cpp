#include "data/sparse/couplings.hpp"

#include <algorithm>
#include <set>

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {
namespace {

/// Calls visit(row, place in its source block, value), and before that enter(source block) when that changes.
template <class T, class Enter, class Visit>
void for_each_entry(const RowBlock<T>& block, const Axis& cuts, bool all, Enter enter, Visit visit) {
  Index left = 0;
  Index right = 0;
  for (int row = 0; row < block.rows(); ++row) {
    block.for_each_outside(row, all, [&](Index col, T value) {
      if (col < left || col >= right) {
        const Index source = cuts.find(col);
        left = cuts.start(source);
        right = cuts.start(source + 1);
        enter(source);
      }
      visit(row, col - left, value);
    });
  }
}

}  // namespace

template <Scalar T>
std::vector<Coupling<T>> find_couplings(const RowBlock<T>& block, const Axis& cuts, bool all) {
  constexpr int most = Coupling<T>::most_sources;
  std::set<Index> found;
  for_each_entry(
      block, cuts, all, [&](Index source) { found.insert(source); }, [](int, Index, T) {});
  const std::vector<Index> sources(found.begin(), found.end());
  std::vector<Coupling<T>> couplings(ceil_div<Index>(std::ssize(sources), most));
  for (Index k = 0; k < std::ssize(sources); ++k) couplings[k / most].sources.push_back(sources[k]);

  Index k = 0;
  const auto enter = [&](Index source) {
    k = std::lower_bound(sources.begin(), sources.end(), source) - sources.begin();
  };
  for_each_entry(block, cuts, all, enter, [&](int row, Index place, T value) {
    Coupling<T>& coupling = couplings[k / most];
    if (coupling.rows.empty() || coupling.rows.back().row != row) coupling.rows.push_back({row, 0});
    coupling.places.push_back({static_cast<std::uint32_t>(k % most), static_cast<std::uint32_t>(place)});
    coupling.values.push_back(value);
    coupling.rows.back().end = static_cast<int>(coupling.values.size());
  });
  return couplings;
}

#define INSTANTIATE(T) template std::vector<Coupling<T>> find_couplings(const RowBlock<T>&, const Axis&, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
