// Arithmetic on vectors, and on matrices taken as long vectors. The operands may be cut and spread in any way, though
// it costs a copy if they differ. For one tile size, the bits depend on neither the ranks nor the workers.
#pragma once

#include <type_traits>

#include "startile/data/matrix.hpp"

namespace startile {

/// Collective. Submits y = x. Throws InputError if the shapes differ, as do the others.
template <Scalar T>
void copy(const Matrix<T>& x, Matrix<T>& y);

/// The same from a transpose or adjoint, of another matrix than y.
template <Scalar T>
void copy(std::type_identity_t<View<T>> x, Matrix<T>& y);

/// Collective. Submits y = y + alpha x.
template <Scalar T>
void axpy(std::type_identity_t<T> alpha, const Matrix<T>& x, Matrix<T>& y);

/// Collective. Submits y = beta y. With beta = 0 that is zeros, whatever y held.
template <Scalar T>
void scale(std::type_identity_t<T> beta, Matrix<T>& y);

/// Collective. Waits for xᴴy, the sum of conj(x) y over all entries.
template <Scalar T>
T dot(const Matrix<T>& x, const Matrix<T>& y);

/// Collective. Waits for the 2-norm of all entries. No square overflows or vanishes on the way.
template <Scalar T>
auto norm(const Matrix<T>& x) -> decltype(std::abs(T{}));

}  // namespace startile
