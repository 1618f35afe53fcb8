#include "tasks/vectors.hpp"

#include <algorithm>

#include "codelets/combine.hpp"
#include "codelets/dot.hpp"
#include "tasks/submit.hpp"

namespace startile::detail {

template <Scalar T>
void combine(T alpha, std::span<const Tile<T>> x, T beta, const Tile<T>& y) {
  do {
    const std::size_t count = std::min<std::size_t>(x.size(), Many<T>::capacity);
    submit<T>(combine_codelet(), {alpha, beta}, x.first(count), y.overwritten_if(beta == T(0)));
    x = x.subspan(count);
    beta = 1;
  } while (!x.empty());
}

template <Scalar T>
void combine(T alpha, const Matrix<T>& x, T beta, Matrix<T>& y) {
  for (Index j = 0; j < y.tiles().cols().count(); ++j) {
    for (Index i = 0; i < y.tiles().rows().count(); ++i) {
      combine<T>(alpha, std::array{x.tiles()(i, j)}, beta, y.tiles()(i, j));
    }
  }
  x.tiles().drop_copies();
}

template <Scalar T>
void scale(T beta, Matrix<T>& y) {
  y.tiles().drop_copies();
  y.tiles().for_each_local([&](Index i, Index j) { combine<T>(0, {}, beta, y.tiles()(i, j)); });
}

template <Scalar T>
void dot(const Matrix<T>& x, const Matrix<T>& y, Reduction& sums) {
  for (Index i = 0; i < x.tiles().rows().count(); ++i) {
    submit<T>(dot_codelet(), {}, x.tiles()(i), y.tiles()(i), sums.terms(i));
  }
}

template <Scalar T>
long double norm(const Matrix<T>& x) {
  Reduction sums(x.tiles());
  x.tiles().for_each_local([&](Index i, Index /*j*/) { submit<T>(norm_codelet(), {}, x.tiles()(i), sums.terms(i)); });
  const Tile<Totals> totals = sums.sum();
  x.tiles().context().wait();
  return norm_from(totals.value());
}

template <Scalar T>
void copy_column(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col) {
  Tiles<T>& source = from.tiles();
  Tiles<T>& target = to.tiles();
  const Index source_j = source.cols().find(from_col);
  const Index target_j = target.cols().find(to_col);
  // The column leaves its tile before it travels.
  Tiles<T> column(source.shared_context(),
                  {source.rows(), Axis(), [&](Index i, Index /*j*/) { return source.owner(i, source_j); }});
  const auto copy = [](Index in, Index out) {
    return [=](In<T> a, InOut<T> b) { std::copy_n(&a(0, in), a.rows, &b(0, out)); };
  };
  for (Index i = 0; i < source.rows().count(); ++i) {
    submit_on_host<In<T>, InOut<T>>("copy_column", copy(from_col - source.cols().start(source_j), 0),
                                    source(i, source_j), column(i).overwritten_if(true));
    submit_on_host<In<T>, InOut<T>>("copy_column", copy(0, to_col - target.cols().start(target_j)), column(i),
                                    target(i, target_j).overwritten_if(to.cols() == 1));
  }
}

#define INSTANTIATE(T)                                                   \
  template void combine(T, std::span<const Tile<T>>, T, const Tile<T>&); \
  template void combine(T, const Matrix<T>&, T, Matrix<T>&);             \
  template void scale(T, Matrix<T>&);                                    \
  template void dot(const Matrix<T>&, const Matrix<T>&, Reduction&);     \
  template long double norm(const Matrix<T>&);                           \
  template void copy_column(const Matrix<T>&, Index, Matrix<T>&, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
