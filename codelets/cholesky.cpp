#include "codelets/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "codelets/blas.hpp"

// NOLINTBEGIN(readability-identifier-naming): how LAPACKE is told to take C++'s complex numbers
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)
#include <lapacke.h>

namespace startile::detail {
namespace {

/// OpenBLAS's trsm runs well below its gemm, so the triangle is halved until it is this small.
constexpr int leaf_order = 32;

int first_half(int order) { return ceil_div(order / 2, leaf_order) * leaf_order; }

template <class T>
Block<T> part_of(Block<T> a, int top, int left, int rows, int cols) {
  return {&a(top, left), rows, cols, a.ld};
}

template <class T>
Block<const T> to_read(Block<T> a) {
  return {a.data, a.rows, a.cols, a.ld};
}

template <class T>
void solve_by_halves(Substitution form, Block<const T> l, Block<T> b) {  // NOLINT(misc-no-recursion)
  const bool panel = form == Substitution::panel;
  if (l.rows <= leaf_order) {
    const T one = 1;
    for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
        CblasColMajor, panel ? CblasRight : CblasLeft, CblasLower,
        form == Substitution::forward ? CblasNoTrans : CblasConjTrans, CblasNonUnit, b.rows, b.cols, for_cblas(one),
        l.data, l.ld, b.data, b.ld);
    return;
  }
  const int half = first_half(l.rows);
  const int rest = l.rows - half;
  const Block<const T> below = part_of(l, half, 0, rest, half);
  const Block<T> first = panel ? part_of(b, 0, 0, b.rows, half) : part_of(b, 0, 0, half, b.cols);
  const Block<T> second = panel ? part_of(b, 0, half, b.rows, rest) : part_of(b, half, 0, rest, b.cols);
  if (form == Substitution::backward) {
    solve_by_halves(form, part_of(l, half, half, rest, rest), second);
    blas_gemm<T>({-1, 1, Op::adjoint, Op::none}, below, to_read(second), first);
  }
  solve_by_halves(form, part_of(l, 0, 0, half, half), first);
  if (form == Substitution::backward) return;
  panel ? blas_gemm<T>({-1, 1, Op::none, Op::adjoint}, to_read(first), below, second)
        : blas_gemm<T>({-1, 1, Op::none, Op::none}, below, to_read(first), second);
  solve_by_halves(form, part_of(l, half, half, rest, rest), second);
}

template <class T>
void trsm_openblas(const Substitution& form, In<T> l, InOut<T> b) {
  solve_by_halves<T>(form, l, b);
}

template <class T>
void trsm_reference(const Substitution& form, In<T> l, InOut<T> b) {
  const bool panel = form == Substitution::panel;
  const int n = l.rows;
  for (int line = 0; line < (panel ? b.rows : b.cols); ++line) {
    const auto x = [&](int k) -> T& { return panel ? b(line, k) : b(k, line); };
    for (int step = 0; step < n; ++step) {
      if (form == Substitution::backward) {
        const int k = n - 1 - step;
        for (int i = k + 1; i < n; ++i) x(k) -= times(conjugate(l(i, k)), x(i));
        x(k) /= conjugate(l(k, k));
      } else {
        x(step) /= panel ? conjugate(l(step, step)) : l(step, step);
        for (int i = step + 1; i < n; ++i) x(i) -= times(panel ? conjugate(l(i, step)) : l(i, step), x(step));
      }
    }
  }
}

template <class T>
void herk_openblas(const NoArguments& /*none*/, In<T> a, InOut<T> c) {
  for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(CblasColMajor, CblasLower, CblasNoTrans, c.rows,
                                                                  a.cols, -1, a.data, a.ld, 1, c.data, c.ld);
}

template <class T>
void herk_reference(const NoArguments& /*none*/, In<T> a, InOut<T> c) {
  for (int j = 0; j < c.cols; ++j) {
    for (int k = 0; k < a.cols; ++k) {
      for (int i = j; i < c.rows; ++i) c(i, j) -= times(a(i, k), conjugate(a(j, k)));
    }
    c(j, j) = real_part(c(j, j));
  }
}

template <class T>
int factor_by_columns(Block<T> a) {
  for (int j = 0; j < a.cols; ++j) {
    for (int k = 0; k < j; ++k) {
      const T factor = conjugate(a(j, k));
      for (int i = j; i < a.rows; ++i) a(i, j) -= times(a(i, k), factor);
    }
    if (!is_good_pivot(a(j, j))) return j + 1;
    const Real<T> root = std::sqrt(real_part(a(j, j)));
    a(j, j) = root;
    for (int i = j + 1; i < a.rows; ++i) a(i, j) /= root;
  }
  return 0;
}

template <class T>
void clear_upper(Block<T> a) {
  for (int j = 0; j < a.cols; ++j) std::fill_n(&a(0, j), j, T(0));
}

template <class T>
void potrf_lapacke(const NoArguments& /*none*/, InOut<T> a, Out<int> bad_pivot) {
  const auto potrf = for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work);
  *bad_pivot = potrf(LAPACK_COL_MAJOR, 'L', a.rows, a.data, a.ld);
  for (int k = (*bad_pivot != 0 ? *bad_pivot - 1 : a.rows) - 1; k >= 0; --k) {
    if (!is_good_pivot(a(k, k))) *bad_pivot = k + 1;
  }
  clear_upper<T>(a);
}

template <class T>
void potrf_reference(const NoArguments& /*none*/, InOut<T> a, Out<int> bad_pivot) {
  *bad_pivot = factor_by_columns<T>(a);
  clear_upper<T>(a);
}

STARTILE_IMPLEMENT(potrf, lapacke, cpu, STARTILE_KERNELS(potrf_lapacke));
STARTILE_IMPLEMENT(potrf, reference, cpu, STARTILE_KERNELS(potrf_reference));
STARTILE_IMPLEMENT(trsm, openblas, cpu, STARTILE_KERNELS(trsm_openblas));
STARTILE_IMPLEMENT(trsm, reference, cpu, STARTILE_KERNELS(trsm_reference));
STARTILE_IMPLEMENT(herk, openblas, cpu, STARTILE_KERNELS(herk_openblas));
STARTILE_IMPLEMENT(herk, reference, cpu, STARTILE_KERNELS(herk_reference));

}  // namespace
}  // namespace startile::detail
