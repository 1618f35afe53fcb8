// Times transfers between two ranks, and between main memory and a GPU, through StarPU and without it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "config/mpi/rank_pair.hpp"
#include "config/runtime/context.hpp"

namespace startile::detail {

/// The seconds that one transfer took in each timed run.
struct TransferTimes {
  std::vector<double> seconds;
  /// Whether every element had the right value afterwards.
  bool correct = true;
  /// If not empty, why the method could not run.
  std::string obstacle;
};

enum class RankMethod { starpu, two_sided, one_sided };
enum class GpuMethod { starpu, cuda };

/// For the two ranks of the pair. Adds side 0's vector to side 1's: one warm-up, then `runs` timed runs, each from a
/// common start until both ranks are done.
TransferTimes time_accumulate(const std::shared_ptr<Context>& context, const RankPair& pair, RankMethod method,
                              Index elements, Index runs);

/// The same for one element that goes back and forth, so that each addition waits for the one before.
/// A run is ten round trips, and there are at most 50.
TransferTimes time_latency(const std::shared_ptr<Context>& context, const RankPair& pair, RankMethod method,
                           Index runs);

/// For one rank that has a GPU. The times to the GPU, and those from it.
std::array<TransferTimes, 2> time_gpu_transfers(const Context& context, GpuMethod method, Index elements, Index runs);

}  // namespace startile::detail
