// Sparse test matrices, as lists of entries.
#pragma once

#include <map>

#include "data/sparse/sparse_rows.hpp"
#include "tests/oracle.hpp"

namespace startile::test {

#ifdef STARTILE_WITH_MUMPS
inline constexpr bool has_direct_method = true;
#else
inline constexpr bool has_direct_method = false;
#endif

struct Entries {
  Index n = 0;
  Index cols = n;
  std::map<std::pair<Index, Index>, Number> values{};

  explicit Entries(Index order) : n(order) {}
  explicit Entries(const Plain& a) : n(a.rows), cols(a.cols) {
    for (Index j = 0; j < a.cols; ++j) {
      for (Index i = 0; i < a.rows; ++i) {
        if (a(i, j) != 0.0) values[{i, j}] = a(i, j);
      }
    }
  }

  [[nodiscard]] Plain dense() const {
    Plain a(n, cols);
    for (const auto& [place, value] : values) a(place.first, place.second) = value;
    return a;
  }

  template <Scalar T>
  [[nodiscard]] detail::Csr<T> rows(Index top, Index bottom) const {
    detail::Csr<T> csr{top};
    auto entry = values.lower_bound({top, 0});
    for (Index row = top; row < bottom; ++row) {
      for (; entry != values.end() && entry->first.first == row; ++entry) {
        csr.columns.push_back(entry->first.second);
        csr.values.push_back(detail::scalar_cast<T>(entry->second));
      }
      csr.starts.push_back(std::ssize(csr.columns));
    }
    return csr;
  }

  /// The ranks pass unequal shares.
  template <Scalar T>
  [[nodiscard]] SparseMatrix<T> as(Index tile, const Runtime& on = runtime()) const {
    const auto top = [&](Index rank) { return n * rank * rank / on.ranks() / on.ranks(); };
    const detail::Csr<T> own = rows<T>(top(on.rank()), top(on.rank() + 1));
    return {on, cols, own.starts, own.columns, own.values, tile};
  }
};

inline Plain operator*(const Entries& a, const Plain& x) {
  Plain y(a.n, x.cols);
  for (const auto& [place, value] : a.values) {
    for (Index j = 0; j < x.cols; ++j) y(place.first, j) += value * x(place.second, j);
  }
  return y;
}

enum class Shape { banded, clustered, scattered };

/// Hermitian and diagonally dominant, with entries that T holds exactly.
template <Scalar T>
Entries random_sparse(Index n, Shape shape) {
  std::mt19937 random(n);
  const auto part = [&] { return static_cast<double>(random() % 256) / 128 - 1; };
  Entries a(n);
  const auto join = [&](Index i, Index j) {
    if (j < 0 || j >= i || a.values.contains({i, j})) return;
    const double re = part();
    const Number value = detail::from_parts<T>(re, part());
    a.values[{i, j}] = value;
    a.values[{j, i}] = std::conj(value);
    for (const Index end : {i, j}) a.values[{end, end}] += detail::magnitude(value);
  };
  for (Index i = 0; i < n; ++i) {
    a.values[{i, i}] += 0.25;
    if (shape == Shape::banded) {
      for (const Index offset : {1, 2, 37}) join(i, i - offset);
    } else if (shape == Shape::clustered) {
      const Index node = i / 4;
      for (const Index other : {node, node * node * 7 % (node + 1) / 2, node * 7919 % 1009 % (node + 1)}) {
        for (Index k = 0; k < 4; ++k) join(i, 4 * other + k);
      }
    } else {
      for (auto count = random() % 5; count > 0; --count) join(i, static_cast<Index>(random() % (i + 1)));
    }
  }
  return a;
}

}  // namespace startile::test
