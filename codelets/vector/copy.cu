#include "codelets/vector/copy.cuh"

namespace startile::detail {
namespace {

template <class T>
void copy_cuda(const CopyArguments& how, In<T> from, InOut<T> to) {
  if (how.cols > 1 || how.part != Part::all) return launch_copy<T>(how, from, to);
  check(cudaMemcpyAsync(&to(how.to_row, how.to_col), &from(how.from_row, how.from_col), sizeof(T) * how.rows,
                        cudaMemcpyDeviceToDevice, stream()));
}

STARTILE_IMPLEMENT(copy, cuda, cuda, STARTILE_KERNELS(copy_cuda));

}  // namespace
}  // namespace startile::detail
