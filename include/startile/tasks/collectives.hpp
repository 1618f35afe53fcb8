// Sums of matrices that lie on different ranks, and copies back to those. A reduce_scatter and then an allgather make
// an allreduce. Both are collective, submit tasks and return. They throw InputError if the shapes differ, or if a
// result is also an input.
#pragma once

#include <type_traits>
#include <vector>

#include "startile/data/matrix.hpp"

namespace startile {

/// sum = alpha (terms[0] + terms[1] + ...), where each rank adds up the tiles of `sum` that it owns.
///
/// The terms are added in pairs, then the pairs in pairs, and so on. The bits therefore depend on their order alone,
/// and not on ranks or tiles. Neighbours in the list that share a rank are added there, before they travel.
template <Scalar T>
void reduce_scatter(std::type_identity_t<T> alpha, const std::vector<const Matrix<std::type_identity_t<T>>*>& terms,
                    Matrix<T>& sum);

/// Makes each of `copies` equal to x. Neighbours in the list that are cut and spread alike share one transfer.
template <Scalar T>
void allgather(const Matrix<T>& x, const std::vector<Matrix<std::type_identity_t<T>>*>& copies);

}  // namespace startile
