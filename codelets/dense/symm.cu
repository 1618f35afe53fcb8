#include "codelets/cuda.cuh"
#include "codelets/dense/symm.hpp"

namespace startile::detail {
namespace {

/// Reads A once for each product.
template <class T>
void symm_pair_cublas(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  using C = ForCublas<T>;
  const C one = for_cublas(T(1));
  const C zero = for_cublas(T(0));
  const auto gemm = for_type<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm);
  const auto multiply = [&](cublasOperation_t op, In<T> from, Out<T> to) {
    check(gemm(cublas(), op, CUBLAS_OP_N, to.rows, to.cols, from.rows, &one, block_cast<const C>(a).data, a.ld,
               block_cast<const C>(from).data, from.ld, &zero, block_cast<C>(to).data, to.ld));
  };
  multiply(CUBLAS_OP_N, x, y);
  if (y_mirror) multiply(CUBLAS_OP_C, x_mirror, y_mirror);
}

STARTILE_IMPLEMENT(symm_pair, cublas, cuda, STARTILE_KERNELS(symm_pair_cublas));

}  // namespace
}  // namespace startile::detail
