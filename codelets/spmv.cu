#include "codelets/cuda.cuh"
#include "codelets/spmv.hpp"

namespace startile::detail {
namespace {

template <class T>
__global__ void spmv_kernel(HalfRows<T> a, Block<const T> x, T* y, Terms* terms) {
  double xy = 0;
  for_each_entry(x.rows, 1, [&](int k, int /*j*/) {
    xy += a.multiply(k, x.data, [y](int i, T value) { atomic_add(y + i, value); });
  });
  if (terms != nullptr) add_from_all_threads(&terms->value[0], xy);
}

template <class T>
void spmv_cuda(const HalfFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
               Out<T> y, Out<Terms> terms) {
  const HalfRows<OnDevice<T>> a{format, starts.data, offsets.data, on_device(values).data};
  set_bytes(y, 0);
  if (terms) set_bytes(terms, 0);
  launch(spmv_kernel<OnDevice<T>>, blocks_for(x.rows), block_threads, a, on_device(x), on_device(y).data, terms.data);
}

STARTILE_IMPLEMENT(spmv, cuda, cuda, STARTILE_KERNELS(spmv_cuda));

}  // namespace
}  // namespace startile::detail
