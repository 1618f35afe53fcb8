// The checks of a factorisation, in the manner of the public ones.
#pragma once

#include "startile/tasks/check.hpp"
#include "tasks/dense/residual.hpp"

namespace startile::detail {

/// Collective. Multiplies A, of which it reads the lower triangle, by a vector of random signs. The check that it
/// returns compares a factor L with that, so A may be gone by then.
template <Scalar T>
std::function<CheckResult(const Matrix<T>& l)> prepare_factor_check(const Matrix<T>& a);

/// Collective. Whether A x = b, on random signs, to the backward error of a direct solve, in each of the scaled norms.
template <Scalar T>
CheckResult check_direct_solution(const GivenMatrix<T>& a, const Matrix<T>& inverse_diagonal, const Matrix<T>& b,
                                  const Matrix<T>& x);

}  // namespace startile::detail
