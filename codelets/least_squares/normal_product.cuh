#pragma once

#include "codelets/cuda.cuh"
#include "codelets/least_squares/normal_product.hpp"

namespace startile::detail {

/// NormalProduct as two cuBLAS calls, which leave u in device memory.
template <class T>
void normal_by_cublas(Block<const T> panel, const T* x, const T* b, double b_factor, T* u, T* t) {
  using C = ForCublas<T>;
  const auto gemv = [&](cublasOperation_t op, double alpha, const T* from, double beta, T* to) {
    const C times_product = for_cublas(T(static_cast<Real<T>>(alpha)));
    const C times_old = for_cublas(T(static_cast<Real<T>>(beta)));
    check(for_type<T>(cublasSgemv, cublasDgemv, cublasCgemv, cublasZgemv)(
        cublas(), op, panel.rows, panel.cols, &times_product, reinterpret_cast<const C*>(panel.data), panel.ld,
        reinterpret_cast<const C*>(from), 1, &times_old, reinterpret_cast<C*>(to), 1));
  };
  if (b != nullptr) check(cudaMemcpyAsync(u, b, panel.cols * sizeof(T), cudaMemcpyDeviceToDevice, stream()));
  gemv(CUBLAS_OP_C, b != nullptr ? -1 : 1, x, b != nullptr ? b_factor : 0, u);
  gemv(CUBLAS_OP_N, 1, u, 0, t);
}

}  // namespace startile::detail
