#include "codelets/sparse/levels.cuh"
#include "codelets/sparse/substitute.hpp"

namespace startile::detail {
namespace {

template <class Offset, class T>
__global__ void __launch_bounds__(solve_threads)
    substitute_kernel(LevelWalk walk, RowsView<Offset, T> t, bool is_upper, const T* factors, const T* r, T* z) {
  for (int level = 0; level < walk.ends.rows; ++level) {
    walk.for_rows_of(level, [&](int place, int lane) {
      const int row = is_upper ? walk.order.rows - 1 - place : place;
      const T sum = warp_sum(place >= 0 ? t.sum(place, row, z, lane, walk.team) : T(0), walk.team);
      if (place >= 0 && lane == 0) z[row] = right_side_entry(factors, r, z, row) - sum;
    });
  }
}

template <class T>
void substitute_cuda(const SubstituteArguments& arguments, In<std::uint32_t> starts, In<std::uint16_t> offsets,
                     In<T> values, In<int> order, In<int> level_ends, In<T> factors, In<T> r, InOut<T> z) {
  visit_rows(arguments.format, starts, offsets, on_device(values), [&]<class Offset>(RowsView<Offset, OnDevice<T>> t) {
    launch_by_levels(substitute_kernel<Offset, OnDevice<T>>, order, level_ends, values.rows, t, arguments.is_upper,
                     on_device(factors).data, on_device(r).data, on_device(z).data);
  });
}

STARTILE_IMPLEMENT(substitute, cuda, cuda, STARTILE_KERNELS(substitute_cuda));

}  // namespace
}  // namespace startile::detail
