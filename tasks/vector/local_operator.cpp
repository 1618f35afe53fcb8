#include <algorithm>

#include "data/dense/tiles.hpp"
#include "startile/tasks/operator.hpp"

namespace startile {

template <Scalar T>
void LocalOperator<T>::apply(const Matrix<T>& x, Matrix<T>& y) {
  detail::Tiles<T>& in = x.tiles();
  detail::Tiles<T>& out = y.tiles();
  x_.clear();
  in.for_each_local([&](Index i, Index j) {
    in.bring(i, j, in.context().rank());
    in(i, j).access(detail::Access::read,
                    [&](Block<T> tile) { x_.insert(x_.end(), tile.data, tile.data + tile.rows); });
  });
  Index own_rows = 0;
  out.for_each_local([&](Index i, Index /*j*/) { own_rows += out.rows().extent(i); });
  y_.assign(own_rows, T(0));
  in.context().world().together([&] { function_(x_, y_); });
  out.drop_copies();
  const T* next = y_.data();
  out.for_each_local([&](Index i, Index j) {
    out.changed(i, j);
    out(i, j).access(detail::Access::write, [&](Block<T> tile) { std::copy_n(next, tile.rows, tile.data); });
    next += out.rows().extent(i);
  });
}

#define INSTANTIATE(T) template class LocalOperator<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
