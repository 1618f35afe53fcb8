#include <cooperative_groups.h>

#include <bit>

#include "codelets/cuda.cuh"
#include "codelets/sparse/ldl_solve.hpp"

namespace startile::detail {
namespace {

constexpr int solve_threads = 1024;

/// The levels follow each other, with a barrier between them. A team of `team` lanes shares a row, so that a level
/// costs a few memory latencies, however long its rows.
template <class Offset, class T>
__global__ void __launch_bounds__(solve_threads)
    ldl_solve_kernel(RowsView<Offset, T> l, const Real<T>* inverses, Block<const int> order,
                     Block<const int> level_ends, const T* r, T* z, int team) {
  const auto meet = [] { gridDim.x == 1 ? __syncthreads() : cooperative_groups::this_grid().sync(); };
  const int thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int teams = static_cast<int>(gridDim.x * blockDim.x) / team;
  const int lane = thread % team;
  // Whole warps go round together, for their sums; a team beyond the level's end gets row -1.
  const auto for_rows_of = [&](int level, auto visit) {
    const int end = level_ends[level];
    const int within_warp = thread % warp_size / team;
    for (int k = (level == 0 ? 0 : level_ends[level - 1]) + thread / team; k - within_warp < end; k += teams) {
      const int row = k < end ? order[k] : -1;
      visit(row, row < 0 ? 0 : static_cast<int>(l.starts[row]) + lane,
            row < 0 ? 0 : static_cast<int>(l.starts[row + 1]));
    }
    meet();
  };
  for (int level = 0; level < level_ends.rows; ++level) {
    for_rows_of(level, [&](int row, int first, int end) {
      T sum = row >= 0 && lane == 0 ? r[row] : T(0);
      for (int k = first; k < end; k += team) sum -= times(l.values[k], z[l.column(row, k)]);
      sum = warp_sum(sum, team);
      if (row >= 0 && lane == 0) z[row] = sum;
    });
  }
  for_each_index(order.rows, [&](int row) { z[row] *= inverses[row]; });
  meet();
  for (int level = level_ends.rows - 1; level > 0; --level) {
    for_rows_of(level, [&](int row, int first, int end) {
      const T solved = row >= 0 ? z[row] : T(0);
      for (int k = first; k < end; k += team) atomic_add(z + l.column(row, k), times(conjugate(l.values[k]), -solved));
    });
  }
}

template <class T>
void ldl_solve_cuda(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                    In<Real<T>> inverses, In<int> order, In<int> level_ends, In<T> r, Out<T> z) {
  const auto team = static_cast<int>(std::bit_ceil<unsigned>(std::clamp(ceil_div(values.rows, z.rows), 1, warp_size)));
  // Threads for a level twice as wide as the mean. A barrier needs all blocks resident, so at most one for each
  // multiprocessor.
  int device = 0;
  int multiprocessors = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  const Index wanted = Index{2} * ceil_div(z.rows, level_ends.rows) * team / solve_threads;
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{static_cast<unsigned>(std::clamp<Index>(wanted, 1, multiprocessors)),
                                  solve_threads,
                                  0,
                                  stream(),
                                  &cooperative,
                                  1};
  visit_rows(format, starts, offsets, on_device(values), [&]<class Offset>(RowsView<Offset, OnDevice<T>> l) {
    check(cudaLaunchKernelEx(&config, ldl_solve_kernel<Offset, OnDevice<T>>, l, inverses.data, order, level_ends,
                             on_device(r).data, on_device(z).data, team));
  });
}

STARTILE_IMPLEMENT(ldl_solve, cuda, cuda, STARTILE_KERNELS(ldl_solve_cuda));

}  // namespace
}  // namespace startile::detail
