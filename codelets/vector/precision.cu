#include "codelets/cuda.cuh"
#include "codelets/vector/precision.hpp"

namespace startile::detail {
namespace {

template <int Parts, class From, class To>
__global__ void precision_kernel(double factor, const float* weights, Block<const From> from, Block<To> to) {
  for_each_entry(from.rows, from.cols,
                 [&](int i, int j) { convert_real<Parts>(factor, weights, &from(0, j), &to(0, j), i); });
}

template <class From, class To>
void launch_conversion(double factor, const float* weights, Block<const From> from, Block<To> to) {
  launch(precision_kernel<parts<From>, Real<From>, Real<To>>, blocks_for(Index{from.rows} * from.cols * parts<From>),
         block_threads, factor, weights, block_cast<const Real<From>>(from), block_cast<Real<To>>(to));
}

template <class T>
void to_single_cuda(const PrecisionArguments& arguments, In<float> weights, In<T> from, Out<Single<T>> to) {
  launch_conversion(arguments.factor, weights.data, from, to);
}

template <class T>
void from_single_cuda(const PrecisionArguments& arguments, In<Single<T>> from, Out<T> to) {
  launch_conversion(arguments.factor, nullptr, from, to);
}

STARTILE_IMPLEMENT(to_single, cuda, cuda, STARTILE_KERNELS(to_single_cuda));
STARTILE_IMPLEMENT(from_single, cuda, cuda, STARTILE_KERNELS(from_single_cuda));

}  // namespace
}  // namespace startile::detail
