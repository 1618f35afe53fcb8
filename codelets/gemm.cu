#include "codelets/cuda.cuh"
#include "codelets/gemm.hpp"

namespace startile::detail {
namespace {

cublasOperation_t operation(Op op) {
  return op == Op::none ? CUBLAS_OP_N : op == Op::transpose ? CUBLAS_OP_T : CUBLAS_OP_C;
}

template <class T>
void gemm_cublas(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c) {
  using C = ForCublas<T>;
  const C alpha = for_cublas(arguments.alpha);
  const C beta = for_cublas(arguments.beta);
  const auto gemm = for_type<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm);
  check(gemm(cublas(), operation(arguments.op_a), operation(arguments.op_b), c.rows, c.cols, inner_size(arguments, a),
             &alpha, block_cast<const C>(a).data, a.ld, block_cast<const C>(b).data, b.ld, &beta, block_cast<C>(c).data,
             c.ld));
}

STARTILE_IMPLEMENT(gemm, cublas, cuda, STARTILE_KERNELS(gemm_cublas));

}  // namespace
}  // namespace startile::detail
