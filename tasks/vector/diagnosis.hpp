// What a solver says when it fails. Messages count rows and columns from 1.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "data/sparse/sparse_rows.hpp"
#include "startile/tasks/cg.hpp"

namespace startile::detail {

struct Position {
  Index row = 0;
  Index col = 0;

  bool operator==(const Position& other) const = default;
};

/// Whichever comes first, going down the columns.
inline Position earlier(std::optional<Position> a, Position b) {
  return a && std::pair{a->col, a->row} < std::pair{b.col, b.row} ? *a : b;
}

/// Collective. The first of the ranks' positions, going down the columns.
std::optional<Position> first_position(const Context& context, std::optional<Position> own);

/// Collective. The first entry, going down the columns, for which test(value, row, col) holds.
template <Scalar T>
std::optional<Position> find_entry(const Matrix<T>& a, const std::function<bool(T, Index, Index)>& test);

/// Collective. A refusal that names the first NaN or infinity in the matrix, if there is one.
template <Scalar T>
std::optional<SolveResult> find_not_finite(const Matrix<T>& a, std::string_view name);

/// Collective. The same for a sparse A that has one.
template <Scalar T>
SolveResult first_not_finite(const SparseRows<T>& a);

template <Scalar T>
SolveResult not_finite(std::string_view name, Position where, T value);

/// `one_triangle`: all entries on one side of the diagonal are zero.
template <Scalar T>
SolveResult not_symmetric(Position where, T value, T mirror, bool one_triangle);

/// `has_positive`: some other entry of the diagonal is positive.
template <Scalar T>
SolveResult bad_diagonal(Index row, T value, bool has_positive);

/// Of Cholesky.
SolveResult bad_pivot(Index row, ScalarType type);

/// Collective. A refusal if b is not zero in one of A's zero rows.
template <Scalar T>
std::optional<SolveResult> find_unsolvable_row(const std::vector<int>& zero_rows, const Matrix<T>& b);

}  // namespace startile::detail
