#pragma once

#include "codelets/codelet.hpp"

namespace startile::detail {

STARTILE_CODELET(gemm, Gemm)

/// The dimension that the product sums over.
template <class T>
int inner_size(const GemmArguments<T>& arguments, In<T> a) {
  return arguments.op_a == Op::none ? a.cols : a.rows;
}

}  // namespace startile::detail
