#include "tasks/dense/cholesky.hpp"

#include <cmath>
#include <mutex>

#include "codelets/dense/cholesky.hpp"
#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/dense/triangular.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

/// Overwrites a triangle of A with L, where A = L Lᴴ, or with Lᴴ. A worker calls `fail` with the row of each
/// bad pivot.
template <Scalar T>
void factor_triangle(Tiles<T>& a, const PotrfArguments& form, const std::function<void(Index)>& fail,
                     SweepMonitor* monitor) {
  const TracedPhase phase("cholesky");
  Tiles<int> bad_pivots(a.shared_context(),
                        {Axis(a.rows().count()), Axis(), [&](Index k, Index) { return a.owner(k, k); }});
  const auto potrf = [&](Index k) {
    submit<T>(potrf_codelet(), form, a(k, k), bad_pivots(k));
    const auto report = [fail, top = a.rows().start(k)](In<int> bad) {
      if (*bad != 0) fail(top + *bad - 1);
    };
    submit_on_host<In<int>>("pivot", report, bad_pivots(k));
  };
  const bool upper = form.triangle == Triangle::upper;
  const TrsmArguments division{upper ? Side::left : Side::right, form.triangle, Op::adjoint};
  const HerkArguments subtraction{form.triangle, upper ? Op::adjoint : Op::none};
  const TileView<T> l(a, subtraction.op);
  Sweep sweep(Sweep::lower_triangle, {a, upper}, a.cols(), l, TileView(a, upper ? Op::none : Op::adjoint), monitor);
  sweep.run([&](Index k) {
    sweep.panel(
        [&](Index i, Index /*k*/) { i == k ? potrf(k) : submit<T>(trsm_codelet(), division, a(k, k), l(i, k)); });
    sweep.update([&](Index i, Index j) { update_in_triangle(subtraction, l(i, k), l(j, k), l(i, j), i == j); });
  });
}

template <Scalar T>
void clear_other_tiles(Tiles<T>& a, Triangle triangle) {
  const bool wrapped = a.is_wrapped();
  a.drop_copies();
  a.for_each_local([&](Index i, Index j) {
    if (!is_within(triangle, i, j)) wrapped ? combine<T>(0, {}, 0, a(i, j)) : a.discard(i, j);
  });
}

template <Scalar T>
void check_square(const Matrix<T>& a) {
  if (a.rows() != a.cols()) refuse("Cholesky needs a square matrix, not {}x{}", a.rows(), a.cols());
  if (a.tiles().rows() != a.tiles().cols()) refuse("Cholesky needs square tiles, which wrap_rows does not give");
}

}  // namespace

template <Scalar T>
std::optional<Index> factor_cholesky(Matrix<T>& a, CheckpointStore* checkpoint, SweepProgress& progress,
                                     Triangle triangle, OtherTriangle other) {
  check_square(a);
  if (other == OtherTriangle::zeroed) clear_other_tiles(a.tiles(), triangle);
  SweepMonitor monitor(Sweep::lower_triangle, a.tiles(), checkpoint, "cholesky", progress);
  factor_triangle(a.tiles(), {triangle, other}, monitor.failure_handler(), &monitor);
  return monitor.finish();
}

}  // namespace detail

template <Scalar T>
std::optional<Index> cholesky(Matrix<T>& a, Triangle triangle, OtherTriangle other) {
  detail::SweepProgress unheard;
  return detail::factor_cholesky(a, nullptr, unheard, triangle, other);
}

template <Scalar T>
std::vector<std::optional<Index>> cholesky_each(const std::vector<Matrix<T>*>& matrices) {
  for (const Matrix<T>* a : matrices) {
    if (a == nullptr || std::ranges::count(matrices, a) > 1) detail::refuse("cholesky_each needs distinct matrices");
    detail::check_square(*a);
  }
  if (matrices.empty()) return {};
  // How many rows lie from the first bad pivot to the end. The pivots of one matrix may be reported side by side.
  const auto lost = std::make_shared<std::pair<std::mutex, std::vector<Index>>>();
  lost->second.resize(matrices.size());
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    const auto fail = [lost, k, order = matrices[k]->rows()](Index row) {
      const std::lock_guard lock(lost->first);
      lost->second[k] = std::max(lost->second[k], order - row);
    };
    detail::clear_other_tiles(matrices[k]->tiles(), Triangle::lower);
    detail::factor_triangle(matrices[k]->tiles(), {}, fail, nullptr);
  }
  detail::Context& context = matrices[0]->tiles().context();
  context.wait();
  context.world().max_each(std::span(lost->second));
  std::vector<std::optional<Index>> bad_rows(matrices.size());
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    if (lost->second[k] > 0) bad_rows[k] = matrices[k]->rows() - lost->second[k];
  }
  return bad_rows;
}

template <Scalar T>
void cholesky_solve(const Matrix<T>& l, Matrix<T>& b, Triangle triangle) {
  detail::check_square(l);
  if (b.rows() != l.rows()) detail::refuse("L has {} rows, but the right-hand side has {}", l.rows(), b.rows());
  if (b.tiles().rows() != l.tiles().rows()) detail::refuse("L and the right-hand side need the same tile edge");
  if (&b == &l) detail::refuse("L and the right-hand side must be two matrices");
  const bool lower = triangle == Triangle::lower;
  triangular_solve<T>(lower ? l : adjoint(l), triangle, b);
  triangular_solve<T>(lower ? adjoint(l) : l, triangle, b);
}

template <Scalar T>
double cholesky_log_determinant(const Matrix<T>& l) {
  detail::check_square(l);
  return 2 * triangular_determinant(l).log_magnitude;
}

#define INSTANTIATE(T)                                                                                                \
  template std::optional<Index> detail::factor_cholesky(Matrix<T>&, detail::CheckpointStore*, detail::SweepProgress&, \
                                                        Triangle, OtherTriangle);                                     \
  template std::optional<Index> cholesky(Matrix<T>&, Triangle, OtherTriangle);                                        \
  template std::vector<std::optional<Index>> cholesky_each(const std::vector<Matrix<T>*>&);                           \
  template void cholesky_solve(const Matrix<T>&, Matrix<T>&, Triangle);                                               \
  template double cholesky_log_determinant(const Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
