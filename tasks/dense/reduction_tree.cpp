#include "tasks/dense/reduction_tree.hpp"

#include "tasks/dense/triangular.hpp"

namespace startile::detail {

ReductionTree::ReductionTree(const TileStore& a) {
  const Index count = a.rows().count();
  std::vector<Index> starts{0};
  std::vector<int> owners;
  for (Index k = 0; k < diagonal_axis(a).count(); ++k) {
    for (Index stride = 1; stride == 1 || stride < count - k; stride *= tiles_per_group) {
      for (Index head = k; head < (stride == 1 ? count : count - stride); head += stride * tiles_per_group) {
        Group group{k, {}, stride == 1, std::ssize(groups_)};
        for (Index i = head; i < std::min(count, head + stride * tiles_per_group); i += stride) group.rows.push_back(i);
        groups_.push_back(std::move(group));
        starts.push_back(starts.back() + a.cols().extent(k));
        owners.push_back(a.owner(head, k));
      }
    }
  }
  blocks_ = {Axis(starts), a.cols(), [owners](Index number, Index /*k*/) { return owners[number]; }};
}

std::span<const ReductionTree::Group> ReductionTree::groups_of(Index k) const {
  return {std::ranges::lower_bound(groups_, k, {}, &Group::k), std::ranges::upper_bound(groups_, k, {}, &Group::k)};
}

}  // namespace startile::detail
