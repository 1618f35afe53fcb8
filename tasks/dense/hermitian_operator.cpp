#include "tasks/dense/hermitian_operator.hpp"

#include <algorithm>
#include <set>

#include "codelets/dense/symm.hpp"
#include "codelets/dense/symv.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {

template <Scalar T>
HermitianOperator<T>::HermitianOperator(Tiles<T>& a) : a_(a) {
  plan();
}

template <Scalar T>
Tiling HermitianOperator<T>::vectors() const {
  return {a_.rows(), Axis(), [&a = a_](Index i, Index /*j*/) { return a.owner(i, i); }};
}

template <Scalar T>
void HermitianOperator<T>::plan() {
  const Index count = a_.rows().count();
  std::set<std::pair<Index, Index>> by_column;
  a_.for_each_local([&](Index i, Index j) {
    if (!is_read(i, j, count)) return;
    by_column.emplace(j, i);
    sums_[i].push_back(j);
    if (i != j) sums_[j].push_back(i);
  });
  for (auto& [block, columns] : sums_) std::sort(columns.begin(), columns.end());
  for (Index block = 0; block < count; ++block) {
    if (!a_.is_local(block, block)) continue;
    sums_.try_emplace(block);
    for (Index other = 0; other < count; ++other) {
      is_read(other, block, count) ? by_column.emplace(block, other) : by_column.emplace(other, block);
    }
  }
  for (const auto& [j, i] : by_column) order_.emplace_back(i, j);
  // The diagonal's half-size tasks go last, to fill the gaps.
  std::stable_partition(order_.begin(), order_.end(), [](const auto& tile) { return tile.first != tile.second; });
}

template <Scalar T>
Tiles<T>& HermitianOperator<T>::products_for(Index columns) {
  if (products_ && products_->cols().longest() == columns) return *products_;
  const auto owner = [&a = a_](Index i, Index j) {
    return is_read(i, j, a.rows().count()) ? a.owner(i, j) : a.owner(j, i);
  };
  return products_.emplace(a_.shared_context(), Tiling{a_.rows(), Axis(a_.cols().count() * columns, columns), owner});
}

template <Scalar T>
void HermitianOperator<T>::submit_product(const Matrix<T>& x, Matrix<T>& y) {
  Tiles<T>& in = x.tiles();
  Tiles<T>& products = products_for(x.cols());
  for (const auto& [i, j] : order_) {
    if (x.cols() > 1) {
      submit<T>(symm_pair_codelet(), {}, a_(i, j), in(j), i != j ? in(i) : Tile<T>(), products(i, j),
                i != j ? products(j, i) : Tile<T>());
    } else if (i == j) {
      submit<T>(symv_codelet(), {}, a_(i, i), in(i), products(i, i));
    } else {
      submit<T>(symv_pair_codelet(), {}, a_(i, j), in(j), in(i), products(i, j), products(j, i));
    }
  }
  // Where not all tiles fit, the next product starts with those that are still at hand.
  if (a_.context().room_for_tiles() > 0) std::reverse(order_.begin(), order_.end());

  std::vector<Tile<T>> row;
  for (const auto& [i, own_columns] : sums_) {
    if (!a_.is_local(i, i)) {
      for (const Index j : own_columns) products.bring(i, j, a_.owner(i, i));
      continue;
    }
    row.resize(a_.cols().count());
    for (Index j = 0; j < std::ssize(row); ++j) row[j] = products(i, j);
    combine<T>(1, row, 0, y.tiles()(i));
  }
}

#define INSTANTIATE(T) template class HermitianOperator<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
