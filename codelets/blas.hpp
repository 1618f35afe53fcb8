// CBLAS for any scalar type, on parts of tiles. A kernel that uses it holds a BlasTurn.
#pragma once

#include <cblas.h>

#include "codelets/registry/codelet.hpp"
#include "config/runtime/blas.hpp"

namespace startile::detail {

inline CBLAS_TRANSPOSE for_cblas(Op op) {
  return op == Op::none ? CblasNoTrans : op == Op::transpose ? CblasTrans : CblasConjTrans;
}

/// CBLAS takes real scalars by value and complex ones by address.
template <class T>
auto for_cblas(const T& scalar) {
  if constexpr (is_complex<T>) {
    return &scalar;
  } else {
    return scalar;
  }
}

template <class T>
Block<T> part_of(Block<T> a, int top, int left, int rows, int cols) {
  return {&a(top, left), rows, cols, a.ld};
}

template <class T>
Block<const T> to_read(Block<T> a) {
  return {a.data, a.rows, a.cols, a.ld};
}

template <class T>
void blas_gemm(const GemmArguments<T>& arguments, Block<const T> a, Block<const T> b, Block<T> c) {
  const auto& [alpha, beta, op_a, op_b] = arguments;
  const auto gemm = for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm);
  gemm(CblasColMajor, for_cblas(op_a), for_cblas(op_b), c.rows, c.cols, op_a == Op::none ? a.cols : a.rows,
       for_cblas(alpha), a.data, a.ld, b.data, b.ld, for_cblas(beta), c.data, c.ld);
}

}  // namespace startile::detail
