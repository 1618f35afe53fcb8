#include "codelets/dense/qr.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "codelets/blas.hpp"
#include "codelets/lapack.hpp"

namespace startile::detail {
namespace {

template <class T>
void geqrt_lapacke(const PanelArguments& size, InOut<T> a, Out<T> t) {
  const BlasTurn turn;
  for (int j = 0; j < t.cols; ++j) std::fill_n(&t(0, j), t.rows, T(0));
  const auto geqrt =
      for_type<T>(LAPACKE_sgeqrt3_work, LAPACKE_dgeqrt3_work, LAPACKE_cgeqrt3_work, LAPACKE_zgeqrt3_work);
  geqrt(LAPACK_COL_MAJOR, size.rows, size.cols, a.data, a.ld, t.data, t.ld);
}

/// Turns x into (β, v) with (I − τ v vᴴ)ᴴ x = β e₁ for a real β, and returns τ.
template <class T>
T make_reflector(T* x, int count) {
  long double squares = 0;
  for (int i = 1; i < count; ++i) squares += std::norm(scalar_cast<std::complex<long double>>(x[i]));
  if (squares == 0 && imaginary_part(*x) == 0) return 0;
  squares += std::norm(scalar_cast<std::complex<long double>>(*x));
  const Real<T> beta = -std::copysign(static_cast<Real<T>>(std::sqrt(squares)), real_part(*x));
  for (int i = 1; i < count; ++i) x[i] /= *x - beta;
  return (beta - std::exchange(*x, beta)) / beta;
}

template <class T>
void geqrt_reference(const PanelArguments& size, InOut<T> a, Out<T> t) {
  for (int k = 0; k < size.cols; ++k) {
    const T tau = make_reflector(&a(k, k), size.rows - k);
    std::vector<T> products(size.cols);  // of this reflector with each other column
    for (int j = 0; j < size.cols; ++j) {
      products[j] = a(k, j);
      for (int i = k + 1; i < size.rows; ++i) products[j] += times(conjugate(a(i, k)), a(i, j));
      if (j <= k) continue;
      const T step = conjugate(tau) * products[j];
      for (int i = k; i < size.rows; ++i) a(i, j) -= i == k ? step : times(a(i, k), step);
    }
    for (int i = 0; i < size.cols; ++i) {
      t(i, k) = i == k ? tau : T(0);
      for (int j = i; j < k; ++j) t(i, k) -= tau * t(i, j) * conjugate(products[j]);
    }
  }
}

STARTILE_IMPLEMENT(geqrt, lapacke, cpu, STARTILE_KERNELS(geqrt_lapacke));
STARTILE_IMPLEMENT(geqrt, reference, cpu, STARTILE_KERNELS(geqrt_reference));

}  // namespace
}  // namespace startile::detail
