#include "codelets/cuda.cuh"
#include "codelets/sparse/spmv_sliced.hpp"

namespace startile::detail {
namespace {

/// A thread for each row, so eight neighbours read one step of a slice.
template <class T>
__global__ void short_slices_kernel(SlicedProduct<T> product, int rows) {
  for_each_index(rows, [&](int row) { product.finish(row, product.sum(row)); });
}

/// A warp for each slice, which takes four steps at a time.
template <class T>
__global__ void long_slices_kernel(SlicedProduct<T> product, int rows) {
  constexpr int sharers = warp_size / rows_per_slice;
  const auto thread = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  const auto row = static_cast<int>(thread / sharers);
  const auto share = static_cast<int>(thread % sharers);
  const T total = warp_sum(row < rows ? product.sum(row, share, sharers) : T(0), sharers);
  if (row < rows && share == 0) product.finish(row, total);
}

template <class T>
void spmv_sliced_cuda(const SlicedArguments& factors, In<Slice> slices, In<std::uint16_t> words, In<T> values, In<T> x,
                      In<T> u, In<T> v, Out<T> y) {
  const SlicedProduct<OnDevice<T>> product{
      factors,           slices.data,       words.data,        on_device(values).data,
      on_device(x).data, on_device(u).data, on_device(v).data, on_device(y).data};
  constexpr Index long_row = 16;
  if (values.rows < long_row * y.rows) {
    launch(short_slices_kernel<OnDevice<T>>, blocks_for(y.rows), block_threads, product, y.rows);
  } else {
    launch(long_slices_kernel<OnDevice<T>>, ceil_div(slices.rows - 1, block_threads / warp_size), block_threads,
           product, y.rows);
  }
}

STARTILE_IMPLEMENT(spmv_sliced, cuda, cuda, STARTILE_KERNELS(spmv_sliced_cuda));

}  // namespace
}  // namespace startile::detail
