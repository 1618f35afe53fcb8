#include "data/sparse/ldl_factor.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {
namespace {

/// for_each_lower(row, visit) calls visit(column, value) for a row's entries up to its diagonal.
template <class T, class ForEachLower>
LowerTriangle<T> collect(int rows, ForEachLower for_each_lower) {
  LowerTriangle<T> a{.diagonal = Buffer<Real<T>>(rows, 0)};
  for (int row = 0; row < rows; ++row) {
    for_each_lower(row, [&](int col, T value) {
      if (col == row) a.diagonal[row] = real_part(value);
      if (col == row || value == T(0)) return;
      a.columns.push_back(col);
      a.values.push_back(value);
    });
    a.starts.push_back(static_cast<std::uint32_t>(a.columns.size()));
  }
  return a;
}

template <class R>
R inverse_of(R pivot) {
  return 1 / std::max(pivot, std::numeric_limits<R>::min());
}

template <class T>
LdlFactor<T> packed_with_levels(LowerTriangle<T> lower, double shift) {
  const auto rows = static_cast<int>(lower.diagonal.size());
  std::vector<int> levels(rows);
  for (int row = 0; row < rows; ++row) {
    for (Index k = lower.starts[row]; k < lower.starts[row + 1]; ++k) {
      levels[row] = std::max(levels[row], levels[lower.columns[k]] + 1);
      lower.columns[k] -= row;
    }
  }
  PackedRows<T> l{.starts = std::move(lower.starts), .values = std::move(lower.values)};
  l.set_offsets(lower.columns);
  return {std::move(l), std::move(lower.diagonal), Levels::of(levels), shift};
}

/// Fills `l` and `inverses`, or returns false at a bad pivot.
template <class T>
bool try_to_factor(const LowerTriangle<T>& a, double shift, Buffer<T>& l, Buffer<Real<T>>& inverses) {
  using R = Real<T>;
  const auto safe = static_cast<R>(std::sqrt(epsilon<T>));
  std::vector<T> row_of_ld(a.diagonal.size());
  for (int i = 0; i < std::ssize(a.diagonal); ++i) {
    R pivot = a.diagonal[i] * static_cast<R>(1 + shift);
    for (Index k = a.starts[i]; k < a.starts[i + 1]; ++k) {
      const int j = a.columns[k];
      T entry = a.values[k];
      for (Index m = a.starts[j]; m < a.starts[j + 1]; ++m) entry -= times(row_of_ld[a.columns[m]], conjugate(l[m]));
      row_of_ld[j] = entry;
      l[k] = entry * inverses[j];
      pivot -= real_part(times(entry, conjugate(l[k])));
    }
    if (!(pivot >= safe * a.diagonal[i])) return false;
    inverses[i] = inverse_of(pivot);
    for (Index k = a.starts[i]; k < a.starts[i + 1]; ++k) row_of_ld[a.columns[k]] = 0;
  }
  return true;
}

}  // namespace

template <Scalar T>
LowerTriangle<T> lower_triangle(const RowBlock<T>& block) {
  return collect<T>(block.rows(), [&](int row, auto visit) { block.for_each_lower(row, visit); });
}

template <Scalar T>
LowerTriangle<T> lower_triangle(Block<const T> tile) {
  return collect<T>(tile.rows, [&](int row, auto visit) {
    for (int col = 0; col <= row; ++col) visit(col, tile(row, col));
  });
}

template <Scalar T>
LdlFactor<T> gauss_seidel_factor(LowerTriangle<T> a) {
  for (Real<T>& entry : a.diagonal) entry = inverse_of(entry);
  for (std::size_t k = 0; k < a.values.size(); ++k) a.values[k] *= a.diagonal[a.columns[k]];
  return packed_with_levels(std::move(a), 0);
}

template <Scalar T>
LdlFactor<T> incomplete_cholesky(LowerTriangle<T> a) {
  Buffer<T> l(a.values.size());
  Buffer<Real<T>> inverses(a.diagonal.size());
  double shift = 0;
  while (!try_to_factor(a, shift, l, inverses)) {
    // This shift makes any positive definite block diagonally dominant, so A is none; the solver will say so.
    if (shift > static_cast<double>(a.diagonal.size())) return gauss_seidel_factor(std::move(a));
    shift = std::max(2 * shift, 1e-3);
  }
  a.values = std::move(l);
  a.diagonal = std::move(inverses);
  return packed_with_levels(std::move(a), shift);
}

#define INSTANTIATE(T)                                          \
  template LowerTriangle<T> lower_triangle(const RowBlock<T>&); \
  template LowerTriangle<T> lower_triangle(Block<const T>);     \
  template LdlFactor<T> gauss_seidel_factor(LowerTriangle<T>);  \
  template LdlFactor<T> incomplete_cholesky(LowerTriangle<T>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
