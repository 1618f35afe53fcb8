// Sixteen hex digits that tell one matrix from another, however they are cut and spread. Checkpoints store them, so
// the formula must never change. Both calls are collective.
#pragma once

#include <string>

#include "data/sparse/sparse_rows.hpp"
#include "startile/data/matrix.hpp"

namespace startile::detail {

/// With `lower`, of the entries on and below the diagonal.
template <Scalar T>
std::string fingerprint(const Matrix<T>& a, bool lower = false);

template <Scalar T>
std::string fingerprint(const SparseRows<T>& a);

}  // namespace startile::detail
