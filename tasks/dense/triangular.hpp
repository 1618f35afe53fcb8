#pragma once

#include "codelets/dense/triangular.hpp"
#include "config/message.hpp"
#include "data/dense/tiles.hpp"
#include "startile/tasks/triangular.hpp"

namespace startile::detail {

/// Submits tile (i, j) of a rank update, for i ≥ j, from tiles i and j of a column of op(A). For the upper triangle,
/// `c` is the mirror of that tile.
template <Scalar T>
void update_in_triangle(const HerkArguments& form, const Tile<T>& a_i, const Tile<T>& a_j, const Tile<T>& c,
                        bool on_diagonal);

/// The cuts of the shorter side.
inline const Axis& diagonal_axis(const TileStore& a) { return a.rows().size() < a.cols().size() ? a.rows() : a.cols(); }

/// Throws InputError unless the diagonal runs through the corners of tiles.
void check_square_tiles(const TileStore& a, std::string_view operation);

/// Throws InputError unless B is another matrix than the factors, whose rows are cut as `rows`.
template <Scalar T>
void check_right_side(const Matrix<T>& factors, const Axis& rows, const Matrix<T>& b,
                      const char* name = "right-hand side") {
  if (b.rows() != rows.size()) refuse("the {} needs {}, not {}", name, counted(rows.size(), "row"), b.rows());
  if (b.tiles().rows() != rows) refuse("the factors and the {} need the same tile edge", name);
  if (&b == &factors) refuse("the factors and the {} must be two matrices", name);
}

/// Collective. Every rank gets all of it.
template <Scalar T>
std::vector<T> diagonal_entries(const Matrix<T>& a);

template <Scalar T>
std::optional<Index> first_zero_on_diagonal(const Matrix<T>& a) {
  const std::vector<T> diagonal = diagonal_entries(a);
  const auto zero = std::ranges::find(diagonal, T(0));
  return zero != diagonal.end() ? std::optional(zero - diagonal.begin()) : std::nullopt;
}

}  // namespace startile::detail
