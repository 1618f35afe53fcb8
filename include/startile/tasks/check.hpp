// Checks of results, by plain loops in extended precision that share no kernel with what they check. Each rank holds
// whole vectors meanwhile. All are collective, and throw InputError if the shapes do not match.
#pragma once

#include <type_traits>

#include "startile/data/matrix.hpp"
#include "startile/data/sparse_matrix.hpp"

namespace startile {

/// An error over the largest that rounding can explain: a result passes at 1 or less.
struct CheckResult {
  double error_ratio = 0;

  [[nodiscard]] bool passed() const { return error_ratio <= 1; }
};

/// Compares c with alpha a b + beta c0 on a vector of random signs. c0 may be null if beta is 0.
/// With levels of Strassen, the bound is by the largest entries of a and b.
template <Scalar T>
CheckResult check_product(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a,
                          std::type_identity_t<View<T>> b, std::type_identity_t<T> beta,
                          const Matrix<std::type_identity_t<T>>* c0, const Matrix<T>& c, int strassen_levels = 0);

template <Scalar T>
CheckResult check_product(std::type_identity_t<T> alpha, const SparseMatrix<T>& a, std::type_identity_t<View<T>> b,
                          std::type_identity_t<T> beta, const Matrix<std::type_identity_t<T>>* c0, const Matrix<T>& c);

namespace detail {
template <class AnyMatrix, class T>
concept DenseOrSparse = std::same_as<AnyMatrix, Matrix<T>> || std::same_as<AnyMatrix, SparseMatrix<T>>;
}  // namespace detail

/// Compares ‖b − A x‖ with max(rtol ‖b‖, atol), column by column. With `scaled`, A must be square, and unless atol
/// decides, the residual must also be small with its rows scaled by A's diagonal, as CG promises when it has
/// converged.
template <Scalar T, detail::DenseOrSparse<T> AnyMatrix>
CheckResult check_solution(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double rtol, double atol = 0,
                           bool scaled = true);

/// What the methods other than CG promise: the same, with each row scaled by its largest entry.
template <Scalar T, detail::DenseOrSparse<T> AnyMatrix>
CheckResult check_general_solution(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double rtol,
                                   double atol = 0);

/// The same for ‖Aᴴ(b − A x) − λ² x‖ and max(rtol ‖Aᴴb‖, atol), with the scales of A's columns.
template <Scalar T, detail::DenseOrSparse<T> AnyMatrix>
CheckResult check_least_squares(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double damping, double rtol,
                                double atol = 0, bool scaled = true);

}  // namespace startile
