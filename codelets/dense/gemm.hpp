#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

STARTILE_CODELET(gemm, Gemm)

/// The dimension that the product sums over.
template <class T>
int inner_size(const GemmArguments<T>& arguments, In<T> a) {
  return arguments.op_a == Op::none ? a.cols : a.rows;
}

/// Entry (i, j) of op(a).
template <class T>
T entry_of(In<T> a, Op op, int i, int j) {
  return op == Op::none ? a(i, j) : op == Op::transpose ? a(j, i) : conjugate(a(j, i));
}

/// Startile's own, for the best instruction set that the CPU has.
Kernels<Gemm> gemm_simd_kernels();

}  // namespace startile::detail
