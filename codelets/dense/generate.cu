#include "codelets/cuda.cuh"
#include "codelets/dense/generate.hpp"

namespace startile::detail {
namespace {

template <class T>
__global__ void generate_kernel(GenerateArguments arguments, Block<T> a) {
  for_each_entry(a.rows, a.cols, [&](int i, int j) { a(i, j) = generated_entry<T>(arguments, i, j); });
}

template <class T>
void generate_cuda(const GenerateArguments& arguments, Out<T> a) {
  launch(generate_kernel<OnDevice<T>>, blocks_for(Index{a.rows} * a.cols), block_threads, arguments, on_device(a));
}

STARTILE_IMPLEMENT(generate, cuda, cuda, STARTILE_KERNELS(generate_cuda));

}  // namespace
}  // namespace startile::detail
