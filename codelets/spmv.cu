#include "codelets/cuda.cuh"
#include "codelets/spmv.hpp"

namespace startile::detail {
namespace {

template <class T>
__global__ void diagonals_kernel(const __grid_constant__ Diagonals diagonals, const T* values, Block<const T> x, T* y,
                                 Terms* terms) {
  double xy = 0;
  for_each_entry(x.rows, 1, [&](int row, int /*j*/) { xy += diagonals_row(diagonals, values, x, y, row); });
  if (terms != nullptr) add_from_all_threads(&terms->value[0], xy);
}

template <class T>
__global__ void slices_kernel(Slices slices, const std::uint32_t* starts, const std::uint16_t* offsets, const T* values,
                              Block<const T> x, T* y, Terms* terms) {
  double xy = 0;
  for_each_entry(x.rows, 1, [&](int position, int /*j*/) {
    xy += slices_row(slices, starts, offsets, values, x.data, position,
                     [y](int i, T value) { atomic_add(y + i, value); });
  });
  if (terms != nullptr) add_from_all_threads(&terms->value[0], xy);
}

template <class T>
void spmv_diagonals_cuda(const Diagonals& diagonals, In<T> values, In<T> x, Out<T> y, Out<Terms> terms) {
  if (terms) set_bytes(terms, 0);
  launch(diagonals_kernel<OnDevice<T>>, blocks_for(x.rows), block_threads, diagonals, on_device(values).data,
         on_device(x), on_device(y).data, terms.data);
}

template <class T>
void spmv_slices_cuda(const Slices& slices, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values, In<T> x,
                      Out<T> y, Out<Terms> terms) {
  set_bytes(y, 0);
  if (terms) set_bytes(terms, 0);
  launch(slices_kernel<OnDevice<T>>, blocks_for(x.rows), block_threads, slices, starts.data, offsets.data,
         on_device(values).data, on_device(x), on_device(y).data, terms.data);
}

STARTILE_IMPLEMENT(spmv_diagonals, cuda, cuda, STARTILE_KERNELS(spmv_diagonals_cuda));
STARTILE_IMPLEMENT(spmv_slices, cuda, cuda, STARTILE_KERNELS(spmv_slices_cuda));

}  // namespace
}  // namespace startile::detail
