#include "codelets/dense/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "codelets/dense/triangular_blas.hpp"
#include "codelets/lapack.hpp"

namespace startile::detail {
namespace {

/// The upper triangle is the lower one of the transpose, whose factor is the transpose of Lᴴ.
template <class T>
int factor_by_columns(Triangle triangle, Block<T> tile) {
  const auto a = [&](int i, int j) -> T& { return triangle == Triangle::lower ? tile(i, j) : tile(j, i); };
  for (int j = 0; j < tile.cols; ++j) {
    for (int k = 0; k < j; ++k) {
      const T factor = conjugate(a(j, k));
      for (int i = j; i < tile.rows; ++i) a(i, j) -= times(a(i, k), factor);
    }
    if (!is_good_pivot(a(j, j))) return j + 1;
    const Real<T> root = std::sqrt(real_part(a(j, j)));
    a(j, j) = root;
    for (int i = j + 1; i < tile.rows; ++i) a(i, j) /= root;
  }
  return 0;
}

template <class T>
void clear_other(const PotrfArguments& form, Block<T> a) {
  for (int j = 0; form.other == OtherTriangle::zeroed && j < a.cols; ++j)
    form.triangle == Triangle::lower ? std::fill_n(&a(0, j), j, T(0)) : std::fill_n(&a(j, j) + 1, a.rows - j - 1, T(0));
}

/// LAPACK takes only small triangles, since its own panels are slow. Returns the bad pivot.
template <class T>
int factor_by_halves(Triangle triangle, Block<T> a) {  // NOLINT(misc-no-recursion)
  constexpr int small = 96;
  const bool lower = triangle == Triangle::lower;
  if (a.rows <= small) {
    const auto potrf = for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work);
    const int stopped = potrf(LAPACK_COL_MAJOR, lower ? 'L' : 'U', a.rows, a.data, a.ld);
    for (int k = 0; k < (stopped != 0 ? stopped - 1 : a.rows); ++k) {
      if (!is_good_pivot(a(k, k))) return k + 1;
    }
    return stopped;
  }
  const int half = ceil_div(a.rows / 2, small) * small;
  const int rest = a.rows - half;
  const Block<T> beside = lower ? part_of(a, half, 0, rest, half) : part_of(a, 0, half, half, rest);
  if (const int bad = factor_by_halves(triangle, part_of(a, 0, 0, half, half))) return bad;
  solve_triangle({lower ? Side::right : Side::left, triangle, Op::adjoint}, to_read(a), beside);
  blas_herk({triangle, lower ? Op::none : Op::adjoint}, to_read(beside), part_of(a, half, half, rest, rest));
  const int bad = factor_by_halves(triangle, part_of(a, half, half, rest, rest));
  return bad == 0 ? 0 : half + bad;
}

template <class T>
void potrf_lapacke(const PotrfArguments& form, InOut<T> a, Out<int> bad_pivot) {
  const BlasTurn turn;
  *bad_pivot = factor_by_halves<T>(form.triangle, a);
  clear_other<T>(form, a);
}

template <class T>
void potrf_reference(const PotrfArguments& form, InOut<T> a, Out<int> bad_pivot) {
  *bad_pivot = factor_by_columns<T>(form.triangle, a);
  clear_other<T>(form, a);
}

STARTILE_IMPLEMENT(potrf, lapacke, cpu, STARTILE_KERNELS(potrf_lapacke));
STARTILE_IMPLEMENT(potrf, reference, cpu, STARTILE_KERNELS(potrf_reference));

}  // namespace
}  // namespace startile::detail
