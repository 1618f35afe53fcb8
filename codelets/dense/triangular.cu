#include "codelets/cuda.cuh"
#include "codelets/dense/triangular.hpp"

namespace startile::detail {
namespace {

template <class T>
void trsm_cublas(const TrsmArguments& form, In<T> a, InOut<T> b) {
  using C = ForCublas<T>;
  const C one = for_cublas(T(1));
  const auto trsm = for_type<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm);
  check(trsm(cublas(), form.side == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, fill_mode(form.triangle),
             operation(form.op), form.diagonal == Diagonal::unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows,
             b.cols, &one, block_cast<const C>(a).data, a.ld, block_cast<C>(b).data, b.ld));
}

template <class T>
void herk_cublas(const HerkArguments& form, In<T> a, InOut<T> c) {
  using C = ForCublas<T>;
  const Op op = form.op == Op::none || is_complex<T> ? form.op : Op::transpose;
  const auto update = [&](auto routine, const auto& alpha, const auto& beta) {
    check(routine(cublas(), fill_mode(form.triangle), operation(op), c.rows, op == Op::none ? a.cols : a.rows, &alpha,
                  block_cast<const C>(a).data, a.ld, &beta, block_cast<C>(c).data, c.ld));
  };
  if constexpr (is_complex<T>) {
    const auto syrk = for_type<T>(cublasSsyrk, cublasDsyrk, cublasCsyrk, cublasZsyrk);
    if (form.mirror == Op::transpose) return update(syrk, for_cublas(T(form.alpha)), for_cublas(T(form.beta)));
  }
  update(for_type<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk), static_cast<Real<T>>(form.alpha.real()),
         static_cast<Real<T>>(form.beta.real()));
}

STARTILE_IMPLEMENT(trsm, cublas, cuda, STARTILE_KERNELS(trsm_cublas));
STARTILE_IMPLEMENT(herk, cublas, cuda, STARTILE_KERNELS(herk_cublas));

}  // namespace
}  // namespace startile::detail
