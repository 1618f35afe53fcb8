#pragma once

#include "codelets/dense/triangular.hpp"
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

/// Collective. Every rank gets all of it.
template <Scalar T>
std::vector<T> diagonal_entries(const Matrix<T>& a);

}  // namespace startile::detail
