#pragma once

#include "startile/tasks/operator.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {

/// An operator as a Krylov method uses it. It may offer fused products, and each rank may submit only the tasks that
/// write its own blocks of a result. All calls are collective.
template <Scalar T>
class SystemOperator : public Operator<T> {
 public:
  void apply(const Matrix<T>& x, Matrix<T>& y) final {
    TileStore::write_locally({&y.tiles()}, [&] { submit_product(x, y); });
  }

  /// y = A x, and leaves the terms of (Re xᴴy) in `sums`.
  void apply_and_dot(const Matrix<T>& x, Matrix<T>& y, Reduction& sums) {
    TileStore::write_locally({&y.tiles()}, [&] { submit_product_and_dot(x, y, sums); });
  }

  /// For a preconditioner M of A: u = M r, and w = A u.
  void apply_and_multiply(const Matrix<T>& r, Matrix<T>& u, SystemOperator& a, Matrix<T>& w) {
    apply(r, u);
    TileStore::write_locally({&w.tiles()}, [&] { submit_product_with_result(a, u, w); });
  }

 private:
  virtual void submit_product(const Matrix<T>& x, Matrix<T>& y) = 0;

  /// Worth overriding where the sum can be taken while y is in the cache.
  virtual void submit_product_and_dot(const Matrix<T>& x, Matrix<T>& y, Reduction& sums) {
    submit_product(x, y);
    dot(x, y, sums);
  }

  /// w = A u, for the u that this operator has just made. Worth overriding where that left most of w at hand.
  virtual void submit_product_with_result(SystemOperator& a, const Matrix<T>& u, Matrix<T>& w) {
    a.submit_product(u, w);
  }
};

}  // namespace startile::detail
