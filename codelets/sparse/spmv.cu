#include "codelets/cuda.cuh"
#include "codelets/sparse/spmv.hpp"

namespace startile::detail {
namespace {

template <HalfFormat Format, class T>
__global__ void spmv_kernel(HalfRows<T> a, Block<const T> x, T* y, Terms* terms) {
  double xy = 0;
  for_each_index(x.rows, [&](int k) {
    xy += a.template multiply<Format>(k, x.data, [y](int i, T value) { atomic_add(y + i, value); });
  });
  if (terms != nullptr) add_from_all_threads(terms->value, {xy});
}

template <class T>
void spmv_cuda(const HalfFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
               Out<T> y, Out<Terms> terms) {
  const HalfRows<OnDevice<T>> a{starts.data, offsets.data, on_device(values).data};
  set_bytes(y, 0);
  if (terms) set_bytes(terms, 0);
  visit_format(format, [&](auto constant) {
    launch(spmv_kernel<decltype(constant)::value, OnDevice<T>>, blocks_for(x.rows), block_threads, a, on_device(x),
           on_device(y).data, terms.data);
  });
}

STARTILE_IMPLEMENT(spmv, cuda, cuda, STARTILE_KERNELS(spmv_cuda));

}  // namespace
}  // namespace startile::detail
