#include "codelets/dense/gemm.hpp"
#include "config/message.hpp"

namespace startile {

template <Scalar T>
void multiply_blocks(Device device, const GemmArguments<T>& arguments, Block<const T> a, Block<const T> b, Block<T> c) {
  const auto shape = [](Block<const T> block, Op op) {
    return op == Op::none ? std::pair{block.rows, block.cols} : std::pair{block.cols, block.rows};
  };
  const auto [rows, inner] = shape(a, arguments.op_a);
  const auto [depth, cols] = shape(b, arguments.op_b);
  if (inner != depth || rows != c.rows || cols != c.cols)
    detail::refuse("cannot multiply {}x{} by {}x{} into {}x{}", rows, inner, depth, cols, c.rows, c.cols);
  if (rows == 0 || cols == 0) return;
  if (inner == 0) detail::refuse("a product of blocks needs an inner size of at least 1");

  const auto kernel_of = [device](const detail::Implementation* gemm) {
    return gemm != nullptr && gemm->device == device ? gemm->kernel(detail::scalar_type<T>) : nullptr;
  };
  detail::AnyKernel kernel = kernel_of(detail::gemm_codelet().selected());
  for (const detail::Implementation& gemm : detail::gemm_codelet().implementations()) {
    if (kernel == nullptr && gemm.coarse_epsilon == 0) kernel = kernel_of(&gemm);
  }
  if (kernel == nullptr) detail::fail("this build of Startile has no CUDA");
  reinterpret_cast<Gemm<T>*>(kernel)(arguments, {a}, {b}, {c});
}

#define INSTANTIATE(T) \
  template void multiply_blocks(Device, const GemmArguments<T>&, Block<const T>, Block<const T>, Block<T>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
