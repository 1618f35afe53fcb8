#include "tasks/dense/lu.hpp"

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/dense/panel.hpp"
#include "tasks/dense/triangular.hpp"

namespace startile {
namespace detail {
namespace {

/// Overwrites A with L and U. A column of L keeps the order of rows that its own step gave it.
template <Scalar T>
void eliminate(Tiles<T>& a, RowSwaps& swaps, SweepMonitor& monitor) {
  Sweep sweep(Sweep::columns, {a}, diagonal_axis(a), TileView(a), TileView(a), &monitor);
  sweep.run([&](Index k) {
    sweep.panel([&](Index /*k*/, Index /*k*/) {
      std::vector<Tile<T>> column;
      for (Index i = k; i < a.rows().count(); ++i) column.push_back(a(i, k));
      Panel<T> panel(column, Part::all, 0, a.rows().size());
      submit<T>(getrf_codelet(), panel.size(), panel.tile(), swaps.pivots()(k));
      panel.put_back();
    });
    sweep.each_column([&](Index /*k*/, Index j) {
      swaps.apply(k, a, j);
      submit<T>(trsm_codelet(), {Side::left, Triangle::lower, Op::none, Diagonal::unit}, a(k, k), a(k, j));
    });
    sweep.update([&](Index i, Index j) {
      submit<T>(gemm_codelet(), {-1, 1, Op::none, Op::none}, a(i, k), a(k, j), a(i, j));
    });
  });
}

template <Scalar T>
void check_factors(const Matrix<T>& factors, const Pivots& pivots) {
  const Index n = factors.rows();
  if (factors.cols() != n) refuse("the factors must be square, not {}x{}", n, factors.cols());
  if (std::ssize(pivots.rows) != n) refuse("factors of order {} need as many pivots, not {}", n, pivots.rows.size());
  for (Index k = 0; k < n; ++k) {
    if (pivots.rows[k] < k || pivots.rows[k] >= n)
      refuse("pivot {} must be a row from {} to {}, not {}", k, k, n - 1, pivots.rows[k]);
  }
  check_square_tiles(factors.tiles(), "LU");
}

}  // namespace

template <Scalar T>
void factor_lu(Matrix<T>& a, RowSwaps& swaps, CheckpointStore* checkpoint) {
  const TracedPhase phase("lu");
  if (a.rows() == 0 || a.cols() == 0) return;
  check_square_tiles(a.tiles(), "LU");
  require_room_for_panel(a.tiles(), a.rows(), "LU");
  SweepProgress unheard;
  SweepMonitor monitor(Sweep::columns, a.tiles(), checkpoint, "lu", unheard);
  monitor.keep_with_panels("pivots", swaps.pivots(), [](Index k, Index /*j*/) { return k; });
  eliminate(a.tiles(), swaps, monitor);
  if (checkpoint != nullptr) monitor.finish();
  const Index panels = swaps.pivots().rows().count();
  for (Index j = 0; j < panels; ++j) {
    for (Index k = j + 1; k < panels; ++k) swaps.apply(k, a.tiles(), j);
  }
}

template <Scalar T>
void solve_with_lu(View<T> factors, RowSwaps& swaps, Matrix<T>& b) {
  const auto permute = [&, panels = b.tile_rows()](bool undoes) {
    for (Index j = 0; j < b.tile_cols(); ++j) {
      for (Index k = 0; k < panels; ++k) swaps.apply(undoes ? panels - 1 - k : k, b.tiles(), j, undoes);
    }
  };
  const bool plain = factors.op() == Op::none;
  plain ? permute(false) : triangular_solve(factors, Triangle::upper, b);
  triangular_solve(factors, Triangle::lower, b, Side::left, Diagonal::unit);
  plain ? triangular_solve(factors, Triangle::upper, b) : permute(true);
}

}  // namespace detail

template <Scalar T>
Pivots lu(Matrix<T>& a) {
  detail::RowSwaps swaps(a.tiles());
  detail::factor_lu(a, swaps, nullptr);
  return {swaps.gather(), detail::first_zero_on_diagonal(a)};
}

template <Scalar T>
void lu_solve(std::type_identity_t<View<T>> factors, const Pivots& pivots, Matrix<T>& b) {
  detail::check_factors(factors.matrix(), pivots);
  detail::check_right_side(factors.matrix(), factors.matrix().tiles().rows(), b);
  if (pivots.zero) detail::refuse("A is singular: the pivot of column {}, from 0, is zero", *pivots.zero);
  detail::RowSwaps swaps(factors.matrix().tiles());
  swaps.assign(pivots.rows);
  detail::solve_with_lu(factors, swaps, b);
}

template <Scalar T>
Determinant<T> lu_determinant(const Matrix<T>& factors, const Pivots& pivots) {
  detail::check_factors(factors, pivots);
  Determinant<T> determinant = triangular_determinant(factors);
  for (Index k = 0; k < factors.rows(); ++k) determinant.sign *= pivots.rows[k] != k ? -1 : 1;
  return determinant;
}

#define INSTANTIATE(T)                                                                      \
  template void detail::factor_lu(Matrix<T>&, detail::RowSwaps&, detail::CheckpointStore*); \
  template void detail::solve_with_lu(View<T>, detail::RowSwaps&, Matrix<T>&);              \
  template Pivots lu(Matrix<T>&);                                                           \
  template void lu_solve<T>(View<T>, const Pivots&, Matrix<T>&);                            \
  template Determinant<T> lu_determinant(const Matrix<T>&, const Pivots&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
