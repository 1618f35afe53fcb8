#include <cuda_bf16.h>

#include "codelets/cuda.cuh"
#include "codelets/dense/gemm.hpp"

namespace startile::detail {
namespace {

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

/// Sums in single precision, of factors that are stored as `Factor` and rounded as `compute` says.
template <class T, class Factor>
void gemm_mixed(const GemmArguments<T>& arguments, Block<const Factor> a, Block<const Factor> b, InOut<T> c,
                cublasComputeType_t compute) {
  constexpr cudaDataType sums = is_complex<T> ? CUDA_C_32F : CUDA_R_32F;
  constexpr cudaDataType factors = std::is_same_v<Factor, T> ? sums : CUDA_R_16BF;
  const ForCublas<T> alpha = for_cublas(arguments.alpha);
  const ForCublas<T> beta = for_cublas(arguments.beta);
  check(cublasGemmEx(cublas(), operation(arguments.op_a), operation(arguments.op_b), c.rows, c.cols,
                     arguments.op_a == Op::none ? a.cols : a.rows, &alpha, a.data, factors, a.ld, b.data, factors, b.ld,
                     &beta, c.data, sums, c.ld, compute, CUBLAS_GEMM_DEFAULT));
}

// A single column gains nothing from tensor cores, and CG's true residual needs it in full precision.

template <class T>
void gemm_tf32(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c) {
  if (c.cols == 1) return gemm_cublas(arguments, a, b, c);
  gemm_mixed<T, T>(arguments, a, b, c, CUBLAS_COMPUTE_32F_FAST_TF32);
}

constexpr int bf16_per_thread = 8;  // 16 bytes, which is the alignment that tensor cores want of each column

__global__ void round_to_bf16_kernel(Block<const float> from, Block<__nv_bfloat16> to) {
  for_each_entry(to.ld / bf16_per_thread, to.cols, [&](int group, int j) {
    const int top = group * bf16_per_thread;
    alignas(uint4) __nv_bfloat16 rounded[bf16_per_thread];
#pragma unroll
    for (int k = 0; k < bf16_per_thread; ++k) rounded[k] = __float2bfloat16(top + k < from.rows ? from(top + k, j) : 0);
    *reinterpret_cast<uint4*>(&to(top, j)) = *reinterpret_cast<const uint4*>(rounded);
  });
}

void gemm_bf16(const GemmArguments<float>& arguments, In<float> a, In<float> b, InOut<float> c) {
  if (c.cols == 1) return gemm_cublas(arguments, a, b, c);
  const auto ld = [](In<float> tile) { return ceil_div(tile.rows, bf16_per_thread) * bf16_per_thread; };
  const auto size = [&](In<float> tile) { return ceil_div<Index>(Index{ld(tile)} * tile.cols, 128) * 128; };
  const auto rounded = [&](In<float> tile, __nv_bfloat16* place) {
    launch(round_to_bf16_kernel, blocks_for(size(tile) / bf16_per_thread), block_threads, tile,
           Block<__nv_bfloat16>{place, tile.rows, tile.cols, ld(tile)});
    return Block<const __nv_bfloat16>{place, tile.rows, tile.cols, ld(tile)};
  };
  auto* room = static_cast<__nv_bfloat16*>(GpuWorker::own().workspace((size(a) + size(b)) * sizeof(__nv_bfloat16)));
  gemm_mixed(arguments, rounded(a, room), rounded(b, room + size(a)), c, CUBLAS_COMPUTE_32F);
}

STARTILE_IMPLEMENT(gemm, cublas, cuda, STARTILE_KERNELS(gemm_cublas));
STARTILE_IMPLEMENT(gemm, tf32, cuda, {gemm_tf32<float>, nullptr, gemm_tf32<std::complex<float>>, nullptr}, 0x1p-10);
STARTILE_IMPLEMENT(gemm, bf16, cuda, {gemm_bf16, nullptr, nullptr, nullptr}, 0x1p-7);

}  // namespace
}  // namespace startile::detail
