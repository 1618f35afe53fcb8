#include "codelets/dense/cholesky.hpp"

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

template <class T>
void blas_herk(Block<const T> a, Block<T> c) {
  for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(CblasColMajor, CblasLower, CblasNoTrans, c.rows,
                                                                  a.cols, -1, a.data, a.ld, 1, c.data, c.ld);
}

template <class T>
void herk_openblas(const NoArguments& /*none*/, In<T> a, InOut<T> c) {
  const BlasTurn turn;
  blas_herk<T>(a, c);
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

/// LAPACK takes only small triangles, since its own panels are slow. Returns the bad pivot.
template <class T>
int factor_by_halves(Block<T> a) {  // NOLINT(misc-no-recursion)
  constexpr int small = 96;
  if (a.rows <= small) {
    const auto potrf = for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work);
    const int stopped = potrf(LAPACK_COL_MAJOR, 'L', a.rows, a.data, a.ld);
    for (int k = 0; k < (stopped != 0 ? stopped - 1 : a.rows); ++k) {
      if (!is_good_pivot(a(k, k))) return k + 1;
    }
    return stopped;
  }
  const int half = ceil_div(a.rows / 2, small) * small;
  const int rest = a.rows - half;
  const Block<T> below = part_of(a, half, 0, rest, half);
  if (const int bad = factor_by_halves(part_of(a, 0, 0, half, half))) return bad;
  solve_panel(to_read(part_of(a, 0, 0, half, half)), below);
  blas_herk(to_read(below), part_of(a, half, half, rest, rest));
  const int bad = factor_by_halves(part_of(a, half, half, rest, rest));
  return bad == 0 ? 0 : half + bad;
}

template <class T>
void potrf_lapacke(const NoArguments& /*none*/, InOut<T> a, Out<int> bad_pivot) {
  const BlasTurn turn;
  *bad_pivot = factor_by_halves<T>(a);
  clear_upper<T>(a);
}

template <class T>
void potrf_reference(const NoArguments& /*none*/, InOut<T> a, Out<int> bad_pivot) {
  *bad_pivot = factor_by_columns<T>(a);
  clear_upper<T>(a);
}

STARTILE_IMPLEMENT(potrf, lapacke, cpu, STARTILE_KERNELS(potrf_lapacke));
STARTILE_IMPLEMENT(potrf, reference, cpu, STARTILE_KERNELS(potrf_reference));
STARTILE_IMPLEMENT(herk, openblas, cpu, STARTILE_KERNELS(herk_openblas));
STARTILE_IMPLEMENT(herk, reference, cpu, STARTILE_KERNELS(herk_reference));

}  // namespace
}  // namespace startile::detail
