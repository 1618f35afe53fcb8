#include "codelets/cuda.cuh"
#include "codelets/vector/copy.hpp"

namespace startile::detail {
namespace {

template <class T>
void copy_cuda(const CopyArguments& part, In<T> from, InOut<T> to) {
  check(cudaMemcpyAsync(&to(part.to_row, part.to_col), &from(part.from_row, part.from_col), sizeof(T) * part.count,
                        cudaMemcpyDeviceToDevice, stream()));
}

STARTILE_IMPLEMENT(copy, cuda, cuda, STARTILE_KERNELS(copy_cuda));

}  // namespace
}  // namespace startile::detail
