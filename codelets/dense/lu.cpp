#include "codelets/dense/lu.hpp"

#include <algorithm>
#include <vector>

#include "codelets/blas.hpp"
#include "codelets/lapack.hpp"

namespace startile::detail {
namespace {

template <class T>
void getrf_lapacke(const PanelArguments& size, InOut<T> a, Out<int> pivots) {
  const BlasTurn turn;
  const auto getrf = for_type<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work, LAPACKE_zgetrf_work);
  getrf(LAPACK_COL_MAJOR, size.rows, size.cols, a.data, a.ld, pivots.data);
}

template <class T>
void getrf_reference(const PanelArguments& size, InOut<T> a, Out<int> pivots) {
  for (int k = 0; k < pivots.rows; ++k) {
    int best = k;
    for (int i = k + 1; i < size.rows; ++i) best = magnitude(a(i, k)) > magnitude(a(best, k)) ? i : best;
    pivots[k] = best + 1;
    for (int j = 0; j < size.cols; ++j) std::swap(a(k, j), a(best, j));
    if (a(k, k) == T(0)) continue;
    for (int i = k + 1; i < size.rows; ++i) a(i, k) /= a(k, k);
    for (int j = k + 1; j < size.cols; ++j) {
      for (int i = k + 1; i < size.rows; ++i) a(i, j) -= times(a(i, k), a(k, j));
    }
  }
}

template <class T>
void reorder_column(bool undoes, In<RowMove> moves, T* column, std::vector<T>& old) {
  old.assign(column, column + moves.rows);
  for (int i = 0; i < moves.rows; ++i) column[undoes ? moves[i].source : i] = old[undoes ? i : moves[i].source];
}

/// Column by column, and down each, so that the top tile's column stays in the cache and the next can be fetched.
template <class T>
void swap_rows_by_columns(const SwapArguments& how, In<RowMove> moves, InOut<T> top, ManyInOut<T> below) {
  struct Exchange {
    T* partner;
    int ld;
    int row;
  };
  std::vector<Exchange> exchanges;
  for (int i = 0; i < top.rows; ++i) {
    if (const Block<T> row = partner_row(how, below, moves[i].partner)) exchanges.push_back({row.data, row.ld, i});
  }
  std::ranges::sort(exchanges, std::less(), &Exchange::partner);
  std::vector<T> old;
  for (Index j = 0; j < top.cols; ++j) {
    T* column = &top(0, j);
    if (how.reorders && !how.undoes) reorder_column(false, moves, column, old);
    for (const auto& [partner, ld, row] : exchanges) {
      __builtin_prefetch(partner + (j + 1) * ld, 1);
      std::swap(column[row], partner[j * ld]);
    }
    if (how.reorders && how.undoes) reorder_column(true, moves, column, old);
  }
}

template <class T>
void swap_rows_reference(const SwapArguments& how, In<RowMove> moves, InOut<T> top, ManyInOut<T> below) {
  std::vector<T> old;
  for (int j = 0; j < top.cols; ++j) {
    if (how.reorders && !how.undoes) reorder_column(false, moves, &top(0, j), old);
    for (int i = 0; i < top.rows; ++i) {
      if (const Block<T> row = partner_row(how, below, moves[i].partner)) std::swap(top(i, j), row(0, j));
    }
    if (how.reorders && how.undoes) reorder_column(true, moves, &top(0, j), old);
  }
}

STARTILE_IMPLEMENT(getrf, lapacke, cpu, STARTILE_KERNELS(getrf_lapacke));
STARTILE_IMPLEMENT(getrf, reference, cpu, STARTILE_KERNELS(getrf_reference));
STARTILE_IMPLEMENT(swap_rows, columns, cpu, STARTILE_KERNELS(swap_rows_by_columns));
STARTILE_IMPLEMENT(swap_rows, reference, cpu, STARTILE_KERNELS(swap_rows_reference));

}  // namespace
}  // namespace startile::detail
