// Products: for their own sake, and as the operators of a solve. All calls are collective.
#pragma once

#include "operands.hpp"

namespace startile::python {

/// c is column-major.
template <Scalar T>
void multiply_into(const Dense<T>& a, const Dense<T>& b, const Dense<T>& c) {
  const auto op = [](const Dense<T>& array) { return array.is_transposed ? Op::transpose : Op::none; };
  const GemmPlan plan = plan_gemm<T>(runtime(), {a.all_rows(), b.cols, a.cols, op(a), op(b)});
  const Tiled<T> left(a, plan.layout);
  const Tiled<T> right(b, plan.layout);
  Tiled<T> result(c, plan.layout);
  gemm<T>(1, left, right, 0, result.stored(), plan.algorithm);
  if (runtime().ranks() > 1) {
    Matrix<T> own_rows = c.wrap(plan.layout);
    copy(result.stored(), own_rows);
  }
  runtime().wait();
}

template <Scalar T>
void multiply_into(const Compressed<T>& a, const Dense<T>& b, const Dense<T>& c) {
  const SparseMatrix<T> left = a.copy();
  const Layout layout = plan_beside_sparse<T>(runtime(), left.rows(), left.cols(), b.cols).layout;
  Matrix<T> result = c.wrap(layout);
  multiply(left, b.wrap(layout), result);
  runtime().wait();
}

template <Scalar T>
class SparseOperator final : public Operator<T> {
 public:
  explicit SparseOperator(const Compressed<T>& a) : a_(a.copy()) {}
  void apply(const Matrix<T>& x, Matrix<T>& y) override { multiply(a_, x, y); }

 private:
  SparseMatrix<T> a_;
};

template <Scalar T>
class DenseOperator final : public Operator<T> {
 public:
  explicit DenseOperator(const Dense<T>& a) : a_(a, {}) {}
  void apply(const Matrix<T>& x, Matrix<T>& y) override { gemm<T>(1, a_, x, 0, y); }

 private:
  Tiled<T> a_;
};

template <Scalar T>
std::unique_ptr<Operator<T>> make_operator(const Operand<T>& operand) {
  if (const auto* dense = std::get_if<Dense<T>>(&operand)) return std::make_unique<DenseOperator<T>>(*dense);
  if (const auto* sparse = std::get_if<Compressed<T>>(&operand)) return std::make_unique<SparseOperator<T>>(*sparse);
  // The function gets a copy of x, since it may keep or change it.
  return std::make_unique<LocalOperator<T>>([function = std::get<nb::handle>(operand)](auto x, auto y) {
    with_python([&] {
      const nb::object product = function(nb::bytearray(x.data(), x.size_bytes()));
      const std::span<const T> entries = vector_from<T>(product);
      if (entries.size() != y.size()) throw InputError("an operator gave a vector of the wrong length");
      std::copy(entries.begin(), entries.end(), y.begin());
    });
  });
}

}  // namespace startile::python
