#include "tasks/dense/cholesky.hpp"

#include <cmath>

#include "codelets/dense/cholesky.hpp"
#include "codelets/dense/gemm.hpp"
#include "config/message.hpp"
#include "tasks/dense/sweep.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

/// Overwrites the lower triangle of A with L, where A = L Lᴴ.
template <Scalar T>
void factor_lower_triangle(Tiles<T>& a, SweepMonitor& monitor) {
  Tiles<int> bad_pivots(a.shared_context(),
                        {Axis(a.rows().count()), Axis(), [&](Index k, Index) { return a.owner(k, k); }});
  const auto potrf = [&](Index k) {
    submit<T>(potrf_codelet(), {}, a(k, k), bad_pivots(k));
    const auto report = [fail = monitor.failure_handler(), top = a.rows().start(k)](In<int> bad) {
      if (*bad != 0) fail(top + *bad - 1);
    };
    submit_on_host<In<int>>("pivot", report, bad_pivots(k));
  };
  Sweep sweep(Sweep::lower_triangle, a, a.cols(), TileView(a), TileView(a, Op::adjoint), &monitor);
  sweep.run([&](Index k) {
    sweep.panel([&](Index i, Index /*k*/) {
      i == k ? potrf(k) : submit<T>(trsm_codelet(), Substitution::panel, a(k, k), a(i, k));
    });
    sweep.update([&](Index i, Index j) {
      i == j ? submit<T>(herk_codelet(), {}, a(j, k), a(j, j))
             : submit<T>(gemm_codelet(), {-1, 1, Op::none, Op::adjoint}, a(i, k), a(j, k), a(i, j));
    });
  });
}

template <Scalar T>
void clear_upper_tiles(Tiles<T>& a) {
  const bool wrapped = a.is_wrapped();
  a.drop_copies();
  a.for_each_local([&](Index i, Index j) {
    if (i < j) wrapped ? combine<T>(0, {}, 0, a(i, j)) : a.discard(i, j);
  });
}

/// b = L⁻¹ b or L⁻ᴴ b.
template <Scalar T>
void substitute(Substitution form, Tiles<T>& l, Tiles<T>& b) {
  const bool forward = form == Substitution::forward;
  const Op op = forward ? Op::none : Op::adjoint;
  const TileView<T> triangle(l, op);
  Sweep sweep(forward ? Sweep::forward : Sweep::backward, b, l.cols(), triangle, TileView(b));
  sweep.run([&](Index k) {
    sweep.panel([&](Index /*k*/, Index j) { submit<T>(trsm_codelet(), form, triangle(k, k), b(k, j)); });
    sweep.update([&](Index i, Index j) {
      submit<T>(gemm_codelet(), {-1, 1, op, Op::none}, triangle(i, k), b(k, j), b(i, j));
    });
  });
}

template <Scalar T>
void check_square(const Matrix<T>& a) {
  if (a.rows() != a.cols()) refuse("Cholesky needs a square matrix, not {}x{}", a.rows(), a.cols());
  if (a.tiles().rows() != a.tiles().cols()) refuse("Cholesky needs square tiles, which wrap_rows does not give");
}

}  // namespace

template <Scalar T>
std::optional<Index> factor_cholesky(Matrix<T>& a, CheckpointStore* checkpoint, SweepProgress& progress) {
  check_square(a);
  clear_upper_tiles(a.tiles());
  SweepMonitor monitor(a.tiles(), checkpoint, "cholesky", progress);
  factor_lower_triangle(a.tiles(), monitor);
  return monitor.finish();
}

}  // namespace detail

template <Scalar T>
std::optional<Index> cholesky(Matrix<T>& a) {
  detail::SweepProgress unheard;
  return detail::factor_cholesky(a, nullptr, unheard);
}

template <Scalar T>
void cholesky_solve(const Matrix<T>& l, Matrix<T>& b) {
  detail::check_square(l);
  if (b.rows() != l.rows()) detail::refuse("L has {} rows, but the right-hand side has {}", l.rows(), b.rows());
  if (b.tiles().rows() != l.tiles().rows()) detail::refuse("L and the right-hand side need the same tile edge");
  if (&b == &l) detail::refuse("L and the right-hand side must be two matrices");
  if (b.rows() == 0) return;
  detail::substitute(detail::Substitution::forward, l.tiles(), b.tiles());
  detail::substitute(detail::Substitution::backward, l.tiles(), b.tiles());
}

#define INSTANTIATE(T)                                                                                                 \
  template std::optional<Index> detail::factor_cholesky(Matrix<T>&, detail::CheckpointStore*, detail::SweepProgress&); \
  template std::optional<Index> cholesky(Matrix<T>&);                                                                  \
  template void cholesky_solve(const Matrix<T>&, Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
