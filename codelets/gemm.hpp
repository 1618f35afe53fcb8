#pragma once

#include "codelets/codelet.hpp"

namespace startile::detail {

template <class T>
struct GemmArguments {
  T alpha;
  T beta;
  Op op_a;
  Op op_b;
};

/// c = alpha op(a) op(b) + beta c. With beta = 0, c is not read.
template <class T>
using Gemm = void(const GemmArguments<T>&, In<T> a, In<T> b, InOut<T> c);
STARTILE_CODELET(gemm, Gemm)

/// The dimension that the product sums over.
template <class T>
int inner_size(const GemmArguments<T>& arguments, In<T> a) {
  return arguments.op_a == Op::none ? a.cols : a.rows;
}

}  // namespace startile::detail
