#include "codelets/dense/gemm.hpp"

#include <algorithm>
#include <vector>

#include "codelets/blas.hpp"
#include "config/runtime/cpu_type.hpp"

namespace startile::detail {
namespace {

template <class T>
void gemm_openblas(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c) {
  const auto& [alpha, beta, op_a, op_b] = arguments;
  const BlasTurn turn;
  // gemm would first pack a, which doubles the cost of a single column.
  if (c.cols == 1 && op_b == Op::none) {
    if (beta == T(0)) std::fill_n(c.data, c.rows, T(0));  // some versions scale NaN by 0
    // Some versions' complex kernels read one entry beyond the vector, where there may be no memory.
    std::vector<T> padded(is_complex<T> ? b.rows + 1 : 0);
    if (is_complex<T>) std::copy_n(b.data, b.rows, padded.begin());
    const auto gemv = for_type<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv);
    gemv(CblasColMajor, for_cblas(op_a), a.rows, a.cols, for_cblas(alpha), a.data, a.ld,
         is_complex<T> ? padded.data() : b.data, 1, for_cblas(beta), c.data, 1);
    return;
  }
  blas_gemm<T>(arguments, a, b, c);
}

template <class T>
void gemm_simd(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c) {
  static Gemm<T>* const packed = std::get<Gemm<T>*>(gemm_simd_kernels());
  (c.cols == 1 && arguments.op_b == Op::none ? gemm_openblas<T> : packed)(arguments, a, b, c);
}

template <class T>
void gemm_reference(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c) {
  const auto& [alpha, beta, op_a, op_b] = arguments;
  for (int j = 0; j < c.cols; ++j) {
    std::vector<T> sums(c.rows);
    for (int k = 0; k < inner_size(arguments, a); ++k) {
      const T factor = entry_of(b, op_b, k, j);
      for (int i = 0; i < c.rows; ++i) sums[i] += entry_of(a, op_a, i, k) * factor;
    }
    for (int i = 0; i < c.rows; ++i) c(i, j) = alpha * sums[i] + (beta == T(0) ? T(0) : beta * c(i, j));
  }
}

STARTILE_IMPLEMENT(gemm, openblas, cpu, STARTILE_KERNELS(gemm_openblas));
STARTILE_IMPLEMENT(gemm, simd, cpu, STARTILE_KERNELS(gemm_simd));
STARTILE_IMPLEMENT(gemm, reference, cpu, STARTILE_KERNELS(gemm_reference));

/// By CpuType. `simd` has a place only where perf/dense.py shows it ahead by more than the noise.
constexpr std::array default_gemms{"openblas", "simd"};

[[maybe_unused]] const bool gemm_follows_cpu = listen_for_cpu_type(
    [](CpuType cpu) { gemm_codelet().make_default(default_gemms.at(static_cast<std::size_t>(cpu))); });

}  // namespace
}  // namespace startile::detail
