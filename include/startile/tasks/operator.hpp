#pragma once

#include <span>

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
  /// A solver notices convergence up to two iterations late, so it may call this two extra times.
  /// It may throw on some ranks only, provided that the others do not go on to wait for a result in this call.
  virtual void apply(const Matrix<T>& x, Matrix<T>& y) = 0;
};

/// An operator from a function on plain arrays: this rank's own entries of x and of y, in order. All ranks call it at
/// once, on the calling thread, so it may exchange messages. The workers wait meanwhile.
template <Scalar T>
class LocalOperator final : public Operator<T> {
 public:
  using Function = std::function<void(std::span<const T> x, std::span<T> y)>;

  explicit LocalOperator(Function function) : function_(std::move(function)) {}
  void apply(const Matrix<T>& x, Matrix<T>& y) override;

 private:
  Function function_;
  std::vector<T> x_;
  std::vector<T> y_;
};

}  // namespace startile
