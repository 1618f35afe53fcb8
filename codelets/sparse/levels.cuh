// Triangular solves on a GPU. The levels follow each other, with a barrier between them. A team of lanes shares a row,
// so that a level costs a few memory latencies, however long its rows.
#pragma once

#include <cooperative_groups.h>

#include <bit>

#include "codelets/cuda.cuh"

namespace startile::detail {

inline constexpr int solve_threads = 1024;

struct LevelWalk {
  Block<const int> order;
  Block<const int> ends;
  /// The lanes in a team.
  int team;

  __device__ static void meet() { gridDim.x == 1 ? __syncthreads() : cooperative_groups::this_grid().sync(); }

  /// Calls visit(row, lane) for the rows of a level, and then waits for all threads. Whole warps go round together, for
  /// their sums; a team beyond the level's end gets row -1.
  template <class Visit>
  __device__ void for_rows_of(int level, Visit visit) const {
    const int thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    const int teams = static_cast<int>(gridDim.x * blockDim.x) / team;
    const int end = ends[level];
    const int within_warp = thread % warp_size / team;
    for (int k = (level == 0 ? 0 : ends[level - 1]) + thread / team; k - within_warp < end; k += teams)
      visit(k < end ? order[k] : -1, thread % team);
    meet();
  }
};

/// Launches kernel(LevelWalk, arguments...), for a triangle of so many entries.
template <class Kernel, class... Arguments>
void launch_by_levels(Kernel kernel, In<int> order, In<int> level_ends, int entries, Arguments... arguments) {
  const auto team = static_cast<int>(std::bit_ceil<unsigned>(std::clamp(ceil_div(entries, order.rows), 1, warp_size)));
  // Threads for a level twice as wide as the mean. A barrier needs all blocks resident, so at most one for each
  // multiprocessor.
  int device = 0;
  int multiprocessors = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  const Index wanted = Index{2} * ceil_div(order.rows, level_ends.rows) * team / solve_threads;
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{static_cast<unsigned>(std::clamp<Index>(wanted, 1, multiprocessors)),
                                  solve_threads,
                                  0,
                                  stream(),
                                  &cooperative,
                                  1};
  check(cudaLaunchKernelEx(&config, kernel, LevelWalk{order, level_ends, team}, arguments...));
}

}  // namespace startile::detail
