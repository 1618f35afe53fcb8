#include "tasks/vector/vectors.hpp"

#include <algorithm>

#include "codelets/vector/combine.hpp"
#include "codelets/vector/copy.hpp"
#include "codelets/vector/dot.hpp"
#include "tasks/submit/submit.hpp"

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
void dot(const Matrix<T>& x, const Matrix<T>& y, Reduction& sums) {
  x.tiles().for_each_local([&](Index i, Index /*j*/) {
    submit_by_column<T>(dot_codelet(), each_of(x.cols()), x.tiles()(i), y.tiles()(i), sums.terms(i));
  });
}

template <Scalar T>
long double wide_norm(const Matrix<T>& x) {
  Reduction sums(x.tiles());
  x.tiles().for_each_local([&](Index i, Index /*j*/) { submit<T>(norm_codelet(), {}, x.tiles()(i), sums.terms(i)); });
  return norm_from(sums.await_sum().front());
}

template <Scalar T>
void copy_column(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col) {
  Tiles<T>& source = from.tiles();
  Tiles<T>& target = to.tiles();
  const Index source_j = source.cols().find(from_col);
  const Index target_j = target.cols().find(to_col);
  // The column leaves its tiles before it travels, in pieces that lie within one tile on either side.
  std::vector<Index> cuts{0};
  while (cuts.back() < from.rows()) {
    const auto end_of_tile = [&](const Axis& rows) { return rows.start(rows.find(cuts.back()) + 1); };
    cuts.push_back(std::min(end_of_tile(source.rows()), end_of_tile(target.rows())));
  }
  const Axis pieces(cuts);
  Tiles<T> column(source.shared_context(), {pieces, Axis(), [&](Index k, Index /*j*/) {
                                              return source.owner(source.rows().find(cuts[k]), source_j);
                                            }});
  for (Index k = 0; k < pieces.count(); ++k) {
    const Index source_i = source.rows().find(cuts[k]);
    const Index target_i = target.rows().find(cuts[k]);
    const auto within = [](const Axis& axis, Index index) {
      return static_cast<int>(index - axis.start(axis.find(index)));
    };
    const CopyArguments part{static_cast<int>(pieces.extent(k)), within(source.rows(), cuts[k]),
                             within(source.cols(), from_col), within(target.rows(), cuts[k]),
                             within(target.cols(), to_col)};
    const bool whole = to.cols() == 1 && part.rows == target.rows().extent(target_i);
    const Tile<T> origin = source(source_i, source_j);
    const Tile<T> goal = target(target_i, target_j).overwritten_if(whole);
    if (origin.owner() == goal.owner()) {
      submit<T>(copy_codelet(), part, origin, goal);
    } else {
      submit<T>(copy_codelet(), {part.rows, part.from_row, part.from_col, 0, 0}, origin,
                column(k).overwritten_if(true));
      submit<T>(copy_codelet(), {part.rows, 0, 0, part.to_row, part.to_col}, column(k), goal);
    }
  }
}

#define INSTANTIATE(T)                                                   \
  template void combine(T, std::span<const Tile<T>>, T, const Tile<T>&); \
  template void combine(T, const Matrix<T>&, T, Matrix<T>&);             \
  template void dot(const Matrix<T>&, const Matrix<T>&, Reduction&);     \
  template long double wide_norm(const Matrix<T>&);                      \
  template void copy_column(const Matrix<T>&, Index, Matrix<T>&, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
