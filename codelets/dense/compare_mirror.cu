#include "codelets/cuda.cuh"
#include "codelets/dense/compare_mirror.hpp"

namespace startile::detail {
namespace {

__device__ void lower_to(std::uint64_t* target, std::uint64_t position) {
  if (position != no_entry) atomicMin(reinterpret_cast<unsigned long long*>(target), position);
}

template <class T>
__global__ void compare_mirror_kernel(Block<const T> a, Block<const T> mirror, const Real<T>* row_scales,
                                      const Real<T>* col_scales, Mismatch* mismatch) {
  Mismatch own;
  for_each_entry(a.rows, a.cols, [&](int i, int j) { compare_entry(a, mirror, row_scales, col_scales, i, j, own); });
  lower_to(&mismatch->any, own.any);
  lower_to(&mismatch->serious, own.serious);
}

template <class T>
void compare_mirror_cuda(const NoArguments& /*none*/, In<T> a, In<T> mirror, In<Real<T>> row_scales,
                         In<Real<T>> col_scales, Out<Mismatch> mismatch) {
  set_bytes(mismatch, 0xff);  // no_entry
  launch(compare_mirror_kernel<OnDevice<T>>, blocks_for(Index{a.rows} * a.cols), block_threads, on_device(a),
         on_device(mirror), row_scales.data, col_scales.data, mismatch.data);
}

STARTILE_IMPLEMENT(compare_mirror, cuda, cuda, STARTILE_KERNELS(compare_mirror_cuda));

}  // namespace
}  // namespace startile::detail
