// Operations on one triangle of a matrix. They neither read nor write the other. All are collective, and throw
// InputError if the shapes or tile edges do not match.
#pragma once

#include <type_traits>

#include "startile/config/triangle.hpp"
#include "startile/data/matrix.hpp"

namespace startile {

/// Submits B = A⁻¹ B, or on the right B A⁻¹. `triangle` is that of the matrix itself, whatever the view. Of a matrix
/// that is not square, the leading square counts. A zero on the diagonal gives infinities.
template <Scalar T>
void triangular_solve(std::type_identity_t<View<T>> a, Triangle triangle, Matrix<T>& b, Side side = Side::left,
                      Diagonal diagonal = Diagonal::stored);

/// Submits C = alpha A Aᴴ + beta C, for a symmetric or Hermitian C. For Aᴴ A, pass adjoint(a). With beta = 0, C is not
/// read.
template <Scalar T>
void rank_update(double alpha, std::type_identity_t<View<T>> a, double beta, Matrix<T>& c,
                 Triangle triangle = Triangle::lower);

/// The same without conjugation, C = alpha A Aᵀ + beta C, for a complex symmetric C. For Aᵀ A, pass transpose(a).
template <Scalar T>
void symmetric_rank_update(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a, std::type_identity_t<T> beta,
                           Matrix<T>& c, Triangle triangle = Triangle::lower);

/// A determinant as sign · exp(log_magnitude), which cannot overflow. A complex sign has magnitude 1, and a singular
/// matrix has the sign 0.
template <Scalar T>
struct Determinant {
  double log_magnitude = 0;
  T sign = 1;
};

/// The product of the diagonal.
template <Scalar T>
Determinant<T> triangular_determinant(const Matrix<T>& a);

}  // namespace startile
