#include "codelets/sparse/ldl_solve.hpp"
#include "codelets/sparse/levels.cuh"

namespace startile::detail {
namespace {

template <class Offset, class T>
__global__ void __launch_bounds__(solve_threads)
    ldl_solve_kernel(LevelWalk walk, RowsView<Offset, T> l, const Real<T>* inverses, const T* r, T* z) {
  for (int level = 0; level < walk.ends.rows; ++level) {
    walk.for_rows_of(level, [&](int row, int lane) {
      const T sum = warp_sum(row >= 0 ? l.sum(row, row, z, lane, walk.team) : T(0), walk.team);
      if (row >= 0 && lane == 0) z[row] = r[row] - sum;
    });
  }
  for_each_index(walk.order.rows, [&](int row) { z[row] *= inverses[row]; });
  LevelWalk::meet();
  for (int level = walk.ends.rows - 1; level > 0; --level) {
    walk.for_rows_of(level, [&](int row, int lane) {
      if (row < 0) return;
      const T solved = z[row];
      for (Index k = Index{l.starts[row]} + lane; k < l.starts[row + 1]; k += walk.team)
        atomic_add(z + l.column(row, k), times(conjugate(l.values[k]), -solved));
    });
  }
}

template <class T>
void ldl_solve_cuda(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                    In<Real<T>> inverses, In<int> order, In<int> level_ends, In<T> r, Out<T> z) {
  visit_rows(format, starts, offsets, on_device(values), [&]<class Offset>(RowsView<Offset, OnDevice<T>> l) {
    launch_by_levels(ldl_solve_kernel<Offset, OnDevice<T>>, order, level_ends, values.rows, l, inverses.data,
                     on_device(r).data, on_device(z).data);
  });
}

STARTILE_IMPLEMENT(ldl_solve, cuda, cuda, STARTILE_KERNELS(ldl_solve_cuda));

}  // namespace
}  // namespace startile::detail
