// The codelets trsm and herk on parts of tiles, for kernels that hold a BlasTurn.
#pragma once

#include "codelets/blas.hpp"
#include "codelets/dense/triangular.hpp"

namespace startile::detail {

inline CBLAS_UPLO for_cblas(Triangle triangle) { return triangle == Triangle::lower ? CblasLower : CblasUpper; }

template <class T>
void blas_herk(const HerkArguments& form, Block<const T> a, Block<T> c) {
  const auto update = [&](auto routine, const auto& alpha, const auto& beta) {
    routine(CblasColMajor, for_cblas(form.triangle), for_cblas(form.op), c.rows, form.op == Op::none ? a.cols : a.rows,
            for_cblas(alpha), a.data, a.ld, for_cblas(beta), c.data, c.ld);
  };
  if (form.mirror == Op::adjoint)
    return update(for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk), form.alpha.real(), form.beta.real());
  update(for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_csyrk, cblas_zsyrk), scalar_cast<T>(form.alpha),
         scalar_cast<T>(form.beta));
}

/// It runs nearly at the rate of gemm.
template <Scalar T>
void solve_triangle(const TrsmArguments& form, Block<const T> a, Block<T> b);

}  // namespace startile::detail
