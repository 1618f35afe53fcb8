// A plug-in that gives the gemm codelet an implementation from BLIS:
//   startile gemm random:2048 random:2048 --plugin libblis_plugin.so --impl gemm=blis --check
#include <blis.h>

#include <startile/startile.hpp>

using namespace startile;

namespace {

trans_t for_blis(Op op) {
  return op == Op::none ? BLIS_NO_TRANSPOSE : op == Op::transpose ? BLIS_TRANSPOSE : BLIS_CONJ_TRANSPOSE;
}

/// BLIS has its own name B for T, and takes even what it only reads without const.
template <class T, class B, auto Multiply>
void gemm_blis(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c) {
  const auto raw = [](const T* data) { return reinterpret_cast<B*>(const_cast<T*>(data)); };
  Multiply(for_blis(arguments.op_a), for_blis(arguments.op_b), c.rows, c.cols,
           arguments.op_a == Op::none ? a.cols : a.rows, raw(&arguments.alpha), raw(a.data), 1, a.ld, raw(b.data), 1,
           b.ld, raw(&arguments.beta), raw(c.data), 1, c.ld);
}

}  // namespace

STARTILE_PLUGIN {
  add_implementation("gemm", "blis", Device::cpu, gemm_blis<float, float, bli_sgemm>);
  add_implementation("gemm", "blis", Device::cpu, gemm_blis<double, double, bli_dgemm>);
  add_implementation("gemm", "blis", Device::cpu, gemm_blis<std::complex<float>, scomplex, bli_cgemm>);
  add_implementation("gemm", "blis", Device::cpu, gemm_blis<std::complex<double>, dcomplex, bli_zgemm>);
}
