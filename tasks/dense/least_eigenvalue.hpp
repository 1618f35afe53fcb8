#pragma once

#include "data/dense/tiles.hpp"

namespace startile::detail {

/// Collective. An upper bound on the least eigenvalue of A = L Lᴴ scaled to a diagonal of ones, by inverse iteration.
/// It is close if that eigenvalue is near rounding. Otherwise it costs one solve, and only shows that it is not.
///
/// The pivots alone cannot tell: a singular A may have none that is small, and a scaling makes any of them small.
template <Scalar T>
double least_scaled_eigenvalue(const Matrix<T>& l, const Matrix<T>& inverse_diagonal);

/// Rounding the entries of a singular matrix, and factoring it, lifts its zero eigenvalue to at most about ε.
template <Scalar T>
inline constexpr double singular_eigenvalue = 4 * epsilon<T>;

}  // namespace startile::detail
