// Checks of results in one pass over each matrix, by plain loops in extended precision that share no codelet with what
// they check.
#pragma once

#include "startile/data/matrix.hpp"
#include "tasks/dense/residual.hpp"

namespace startile::detail {

/// An error over the largest that rounding can explain: a result passes at 1 or less.
struct CheckResult {
  double error_ratio = 0;

  [[nodiscard]] bool passed() const { return error_ratio <= 1; }
};

/// Collective. Multiplies A, of which it reads the lower triangle, by a vector of random signs. The check that it
/// returns compares a factor L with that, so A may be gone by then.
template <Scalar T>
std::function<CheckResult(const Matrix<T>& l)> prepare_factor_check(const Matrix<T>& a);

/// Collective. Whether A x = b, on random signs, to the backward error of a direct solve, in each of the scaled norms.
template <Scalar T>
CheckResult check_direct_solution(const GivenMatrix<T>& a, const Matrix<T>& inverse_diagonal, const Matrix<T>& b,
                                  const Matrix<T>& x);

/// Collective. Compares c with alpha a b + beta c0 on a vector of random signs. c0 may be null if beta is 0.
/// With levels of Strassen, the bound is by the largest entries of a and b.
template <Scalar T>
CheckResult check_product(T alpha, View<T> a, View<T> b, T beta, const Matrix<T>* c0, const Matrix<T>& c,
                          int strassen_levels = 0);

/// Collective. Compares ‖b − A x‖ with max(rtol ‖b‖, atol), column by column. With `scaled`, and unless atol decides,
/// the residual must also be small with its rows scaled by A's diagonal, as a solver that has converged promises.
/// A is a Matrix<T> or a SparseMatrix<T>, and with `scaled` a square one.
template <Scalar T, class AnyMatrix>
CheckResult check_solution(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double rtol, double atol,
                           bool scaled = true);

/// Collective. The same for ‖Aᴴ(b − A x) − λ² x‖ and max(rtol ‖Aᴴb‖, atol), with the scales of A's columns.
template <Scalar T, class AnyMatrix>
CheckResult check_least_squares(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double damping, double rtol,
                                double atol, bool scaled = true);

}  // namespace startile::detail
