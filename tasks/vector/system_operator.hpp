#pragma once

#include "startile/tasks/operator.hpp"
#include "tasks/vector/reduction.hpp"

namespace startile::detail {

/// An operator that takes xᴴy while y is in the cache.
template <Scalar T>
class FusedOperator : public Operator<T> {
 public:
  void apply(const Matrix<T>& x, Matrix<T>& y) final { apply_and_dot(x, y, nullptr); }
  /// Leaves the terms of (xᴴy) in `sums`, unless that is null.
  virtual void apply_and_dot(const Matrix<T>& x, Matrix<T>& y, Reduction* sums) = 0;
};

/// A preconditioner M that has most of A M r at hand when it has found M r.
template <Scalar T>
class FusedPreconditioner : public Operator<T> {
 public:
  /// u = M r; w = A u.
  virtual void apply_and_multiply(const Matrix<T>& r, Matrix<T>& u, Matrix<T>& w) = 0;
};

}  // namespace startile::detail
