#include "codelets/dense/gemm.hpp"
#include "codelets/dense/triangular_blas.hpp"

namespace startile::detail {
namespace {

template <class T>
void herk_openblas(const HerkArguments& form, In<T> a, InOut<T> c) {
  const BlasTurn turn;
  blas_herk<T>(form, a, c);
}

template <class T>
void herk_reference(const HerkArguments& form, In<T> a, InOut<T> c) {
  const bool conjugates = form.mirror == Op::adjoint;
  for (int j = 0; j < c.cols; ++j) {
    for (int i = 0; i < c.rows; ++i) {
      if (!is_within(form.triangle, i, j)) continue;
      T sum = form.beta == 0.0 ? T(0) : times(scalar_cast<T>(form.beta), c(i, j));
      for (int k = 0; k < (form.op == Op::none ? a.cols : a.rows); ++k) {
        const T other = entry_of(a, form.op, j, k);
        sum +=
            times(scalar_cast<T>(form.alpha), times(entry_of(a, form.op, i, k), conjugates ? conjugate(other) : other));
      }
      c(i, j) = i == j && conjugates ? real_part(sum) : sum;
    }
  }
}

STARTILE_IMPLEMENT(herk, openblas, cpu, STARTILE_KERNELS(herk_openblas));
STARTILE_IMPLEMENT(herk, reference, cpu, STARTILE_KERNELS(herk_reference));

}  // namespace
}  // namespace startile::detail
