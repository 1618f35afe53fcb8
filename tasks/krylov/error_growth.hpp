#pragma once

#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Collective. D⁻¹r is the error of x as far as each row alone can tell. But an unknown with a small diagonal takes on
/// a multiple of its neighbours' errors. This estimates how many times D⁻¹r, with the rounding of b, grows that way.
template <Scalar T>
long double error_growth(const System<T>& system, const Matrix<T>& r, const Matrix<T>& b);

}  // namespace startile::detail
