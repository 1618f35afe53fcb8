#pragma once

#include "startile/data/matrix.hpp"

namespace startile {

/// A linear map that is known by what it does to a vector: a matrix, a preconditioner, or your own code.
template <Scalar T>
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  /// Collective. Submits y = A x, best without waiting. Both vectors are cut and spread like the right-hand side.
  /// A solver calls it a few times more than it needs, and skips the tasks of those calls.
  virtual void apply(const Matrix<T>& x, Matrix<T>& y) = 0;
};

}  // namespace startile
