#include "codelets/cuda.cuh"
#include "codelets/vector/dot.hpp"

namespace startile::detail {
namespace {

template <class T>
__global__ void dot_kernel(Block<const T> x, Block<const T> y, Terms* terms) {
  Terms own;
  for_each_index(x.rows, [&](int i) { add_to_dot(x[i], y[i], own); });
  add_from_all_threads(terms->value, own.value);
}

template <class R>
__global__ void norm_kernel(Block<const R> x, Terms* terms) {
  Terms own;
  for_each_index(x.rows, [&](int i) { add_square(x[i], own); });
  add_from_all_threads(terms->value, own.value);
}

template <class T>
void dot_cuda(const NoArguments& /*none*/, In<T> x, In<T> y, Out<Terms> terms) {
  set_bytes(terms, 0);
  launch(dot_kernel<OnDevice<T>>, blocks_for(x.rows), block_threads, on_device(x), on_device(y), terms.data);
}

template <class T>
void norm_cuda(const NoArguments& /*none*/, In<T> x, Out<Terms> terms) {
  set_bytes(terms, 0);
  launch(norm_kernel<Real<T>>, blocks_for(x.rows), block_threads, block_cast<const Real<T>>(x), terms.data);
}

STARTILE_IMPLEMENT(dot, cuda, cuda, STARTILE_KERNELS(dot_cuda));
STARTILE_IMPLEMENT(norm, cuda, cuda, STARTILE_KERNELS(norm_cuda));

}  // namespace
}  // namespace startile::detail
