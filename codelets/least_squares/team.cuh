// Thread blocks that work on one small matrix in lockstep, and tell each other one vector at each step.
//
// A member writes its box, all meet, and each reads everyone's. Two boxes take turns, so one barrier a step is enough.
#pragma once

#include <cooperative_groups.h>

#include "codelets/cuda.cuh"
#include "codelets/least_squares/team_plan.hpp"

namespace startile::detail {

__device__ inline char* team_memory() {
  extern __shared__ uint4 dynamic_memory[];
  return reinterpret_cast<char*>(dynamic_memory);
}

/// All blocks of a cooperative launch. Their boxes are in global memory.
struct GridTeam {
  static constexpr auto name = "grid";
  static constexpr int least_architecture = 60;
  TeamPlan plan;
  char* boxes;

  __device__ int member() const { return static_cast<int>(blockIdx.x); }
  __device__ int team() const { return 0; }
  __device__ int teams() const { return 1; }
  __device__ char* box(int of, int turn) const { return boxes + plan.box(2 * of + turn); }
  __device__ void meet() const { cooperative_groups::this_grid().sync(); }
};

/// The blocks of a cluster, which read each other's shared memory. A launch may have many.
struct ClusterTeam {
  static constexpr auto name = "cluster";
  static constexpr int least_architecture = 90;
  TeamPlan plan;
  char* unused;

  __device__ int member() const { return static_cast<int>(blockIdx.x) % plan.members; }
  __device__ int team() const { return static_cast<int>(blockIdx.x) / plan.members; }
  __device__ int teams() const { return static_cast<int>(gridDim.x) / plan.members; }
#if __CUDA_ARCH__ >= 900
  __device__ char* box(int of, int turn) const {
    return cooperative_groups::this_cluster().map_shared_rank(team_memory() + plan.box(turn), of);
  }
  __device__ void meet() const { cooperative_groups::this_cluster().sync(); }
#else
  __device__ char* box(int /*of*/, int turn) const { return team_memory() + plan.box(turn); }
  __device__ void meet() const { __trap(); }
#endif
};

/// Calls body(i) for this thread's part of a vector that its block has whole.
template <class Body>
__device__ void for_each_in_block(int count, Body body) {
  for (int i = static_cast<int>(threadIdx.x); i < count; i += block_threads) body(i);
}

/// One member's rows, of which `panel` has the adjoint.
template <class T>
class ResidentRowsOf {
 public:
  __device__ ResidentRowsOf(const TeamPlan& plan, int member, Block<const T> panel)
      : first(plan.first_row(member)),
        count(plan.rows_of(member)),
        cols_(plan.cols),
        entries_(reinterpret_cast<T*>(team_memory() + plan.row(0))) {
    for_each_in_block(count * cols_, [&](int at) { entries_[at] = panel(at % cols_, first + at / cols_); });
  }

  /// Calls take(k, row k times x) in one thread for each row. It waits for the block before and after.
  template <class Take>
  __device__ void multiply(const T* x, Take take) const {
    __syncthreads();
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    for (int k = static_cast<int>(threadIdx.x) / warp_size; k < count; k += block_threads / warp_size) {
      T sum = T(0);
      for (int i = lane; i < cols_; i += warp_size) sum += times(conjugate(entries_[k * cols_ + i]), x[i]);
      sum = warp_sum(sum);
      if (lane == 0) take(k, sum);
    }
    __syncthreads();
  }

  /// Entry i of the rows' adjoint times u.
  __device__ T adjoint_entry(int i, const T* u) const {
    T sum = T(0);
    for (int k = 0; k < count; ++k) sum += times(entries_[k * cols_ + i], u[k]);
    return sum;
  }

  const int first;
  const int count;

 private:
  int cols_;
  T* entries_;
};

/// A kernel whose first parameter is a Team, made ready for the current device.
template <class Team, class... Parameters>
class TeamKernel {
 public:
  TeamKernel(void (*kernel)(Team, Parameters...), const TeamPlan& wish) : kernel_(kernel) {
    cudaFuncAttributes compiled{};
    check(cudaFuncGetAttributes(&compiled, kernel));
    if (compiled.ptxVersion < Team::least_architecture) return;
    if (attribute(is_cluster ? cudaDevAttrClusterLaunch : cudaDevAttrCooperativeLaunch) == 0) return;
    const int room = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_cast<int>(compiled.sharedSizeBytes);
    constexpr int portable_cluster = 8;
    plan_ = wish.fitted(is_cluster ? portable_cluster : attribute(cudaDevAttrMultiProcessorCount), room);
    if (plan_) check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room));
  }

  /// Whether the device and the build have such teams, and the matrix fits into one.
  [[nodiscard]] bool can_run() const { return plan_.has_value(); }
  /// The device memory that launch() needs.
  [[nodiscard]] std::size_t workspace_bytes() const { return is_cluster ? 0 : plan_->box(2 * plan_->members); }

  /// With up to as many teams as there are jobs.
  template <class... Arguments>
  void launch(cudaStream_t on, void* workspace, int jobs, Arguments... arguments) const {
    cudaLaunchAttribute kind{};
    int teams = 1;
    if constexpr (is_cluster) {
      kind.id = cudaLaunchAttributeClusterDimension;
      kind.val.clusterDim = {static_cast<unsigned>(plan_->members), 1, 1};
      teams = std::clamp(4 * attribute(cudaDevAttrMultiProcessorCount) / plan_->members, 1, jobs);
    } else {
      kind.id = cudaLaunchAttributeCooperative;
      kind.val.cooperative = 1;
    }
    const cudaLaunchConfig_t config{
        dim3(teams * plan_->members), dim3(block_threads), static_cast<std::size_t>(plan_->bytes()), on, &kind, 1};
    check(cudaLaunchKernelEx(&config, kernel_, Team{*plan_, static_cast<char*>(workspace)}, arguments...));
  }

 private:
  static constexpr bool is_cluster = std::is_same_v<Team, ClusterTeam>;

  static int attribute(cudaDeviceAttr which) {
    int device = 0;
    int value = 0;
    check(cudaGetDevice(&device));
    check(cudaDeviceGetAttribute(&value, which, device));
    return value;
  }

  void (*kernel_)(Team, Parameters...);
  std::optional<TeamPlan> plan_;
};

}  // namespace startile::detail
