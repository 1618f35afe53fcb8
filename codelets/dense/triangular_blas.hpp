// The codelets trsm and herk on parts of tiles, for kernels that hold a BlasTurn.
#pragma once

#include "codelets/blas.hpp"
#include "codelets/dense/triangular.hpp"

namespace startile::detail {

inline CBLAS_UPLO for_cblas(Triangle triangle) { return triangle == Triangle::lower ? CblasLower : CblasUpper; }

template <class T>
void blas_herk(const HerkArguments& form, Block<const T> a, Block<T> c) {
  const auto herk = for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk);
  herk(CblasColMajor, for_cblas(form.triangle), for_cblas(form.op), c.rows, form.op == Op::none ? a.cols : a.rows,
       form.alpha, a.data, a.ld, form.beta, c.data, c.ld);
}

/// It runs nearly at the rate of gemm.
template <Scalar T>
void solve_triangle(const TrsmArguments& form, Block<const T> a, Block<T> b);

}  // namespace startile::detail
