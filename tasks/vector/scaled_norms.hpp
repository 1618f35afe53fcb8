// Norms that see the rows which a plain norm hides.
//
// Where A's diagonal D is uneven, ‖r‖ is made of the rows with the largest entries alone. ‖D^-½ r‖ is the same for
// every symmetric scaling of A, and ‖D⁻¹ r‖ is in the units of x. A residual is small only if all three are.
#pragma once

#include <array>
#include <vector>

#include "data/dense/tiles.hpp"

namespace startile::detail {

/// ‖v‖, ‖D^-½ v‖ and ‖D⁻¹ v‖.
using ScaledNorms = std::array<long double, 3>;

/// Collective. Those of each column of v, or with `times_diagonal` of D v, with the same bits on any ranks.
/// `inverse_diagonal` has the rows of v's tiles. A zero in it leaves that row out of the scaled norms.
template <Scalar T>
std::vector<ScaledNorms> scaled_norms(const Matrix<T>& inverse_diagonal, const Matrix<T>& v,
                                      bool times_diagonal = false);

/// Collective. The largest entry of a vector over its smallest positive one, by their real parts; 0 if it has none.
template <Scalar T>
long double spread_of(const Matrix<T>& vector);

/// How far a scaled norm may lag behind the plain one in CG. Within a diagonal of this spread it cannot lag further.
inline constexpr double scaled_slack = 128;

/// The same spread for the rows and columns of least squares, whose normal equations square it.
template <Scalar T>
inline constexpr double even_spread = sizeof(Real<T>) == sizeof(float) ? 8 : 32;

}  // namespace startile::detail
