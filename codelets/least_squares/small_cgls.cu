#include <vector>

#include "codelets/krylov/cg_vectors.hpp"
#include "codelets/least_squares/normal_product.cuh"
#include "codelets/least_squares/small_cgls.hpp"
#include "codelets/least_squares/team.cuh"

namespace startile::detail {
namespace {

/// The operations of solve_small for one member. All members do the vector work alike and add in one order, so they
/// take the same branches. A thread touches only its own elements of a vector, except in a product.
template <class Team, class T>
class TeamOps {
 public:
  using R = Real<T>;

  __device__ TeamOps(const Team& team, Block<const T> panel) : team_(team), rows_(team.plan, team.member(), panel) {}

  __device__ T* vector(int k) const { return reinterpret_cast<T*>(team_memory() + team_.plan.vector(k)); }

  __device__ void combine(R a, const T* x, R b, T* y) const {
    for_each_in_block(team_.plan.cols, [&](int i) { y[i] = (a != 0 ? a * x[i] : T(0)) + (b != 0 ? b * y[i] : T(0)); });
  }

  __device__ double dot(const T* x, const T* y) const { return block_dot(team_.plan.cols, x, y); }

  __device__ void direction(const CgState& state, const T* r, T* p, T* x) const {
    for_each_in_block(team_.plan.cols, [&](int i) {
      for (int part = 0; part < parts<T>; ++part) {
        cg_direction_entry<R>(state, reinterpret_cast<const R*>(r), nullptr, reinterpret_cast<R*>(p),
                              reinterpret_cast<R*>(x), i * parts<T> + part);
      }
    });
  }

  __device__ double normal(const T* x, const T* b, T* t) {
    const TeamPlan& plan = team_.plan;
    T* u = reinterpret_cast<T*>(team_memory() + plan.row_elements());
    rows_.multiply(x, [&](int k, T product) { u[k] = misfit_entry(b, 1, rows_.first + k, product); });

    turn_ = 1 - turn_;
    const auto squares_of = [&](int member) { return reinterpret_cast<double*>(team_.box(member, turn_)); };
    const auto part_of = [&](int member) {
      return reinterpret_cast<T*>(team_.box(member, turn_) + TeamPlan::box_vector);
    };
    for_each_in_block(plan.cols, [&](int i) { part_of(team_.member())[i] = rows_.adjoint_entry(i, u); });
    double squares = b != nullptr ? block_dot(rows_.count, u, u) : 0;
    if (threadIdx.x == 0) *squares_of(team_.member()) = squares;
    team_.meet();

    for_each_in_block(plan.cols, [&](int i) {
      T sum = T(0);
      for (int member = 0; member < plan.members; ++member) sum += part_of(member)[i];
      t[i] = sum;
    });
    squares = 0;
    for (int member = 0; b != nullptr && member < plan.members; ++member) squares += *squares_of(member);
    return squares;
  }

  __device__ void store(R a, const T* x, T* y) const {
    if (team_.member() == 0) combine(a, x, 0, y);
  }

 private:
  /// In every thread.
  __device__ static double block_dot(int count, const T* x, const T* y) {
    __shared__ double of_warps[block_threads / warp_size];
    double sum = 0;
    for_each_in_block(count, [&](int i) { sum += real_product(x[i], y[i]); });
    sum = warp_sum(sum);
    __syncthreads();
    if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = sum;
    __syncthreads();
    sum = 0;
    for (const double part : of_warps) sum += part;
    return sum;
  }

  const Team& team_;
  ResidentRowsOf<T> rows_;
  int turn_ = 0;
};

template <class Team, class T>
__global__ void __launch_bounds__(block_threads)
    small_cgls_kernel(Team team, SmallArguments arguments, Block<const T> panel, Block<const T> b, Block<T> x,
                      ColumnOutcome* outcomes) {
  TeamOps<Team, T> ops(team, panel);
  team.meet();  // a block's shared memory is there for the others only from its start to its end
  for (int j = team.team(); j < x.cols; j += team.teams()) {
    const ColumnOutcome outcome = solve_small(ops, arguments, &b(0, j), &x(0, j));
    if (team.member() == 0 && threadIdx.x == 0) outcomes[j] = outcome;
  }
  team.meet();
}

/// Returns false if the device or the size rules such a team out.
template <class Team, class T>
bool run_as_team(const SmallArguments& arguments, In<T> panel, In<T> b, InOut<T> x, Out<ColumnOutcome> outcomes) {
  const TeamKernel kernel(small_cgls_kernel<Team, OnDevice<T>>, {panel.cols, panel.rows, small_vectors, sizeof(T)});
  if (!kernel.can_run()) return false;
  kernel.launch(stream(), GpuWorker::own().workspace(kernel.workspace_bytes()), x.cols, arguments, on_device(panel),
                on_device(b), on_device(x), outcomes.data);
  return true;
}

/// The operations of solve_small as cuBLAS calls from the host, which waits for each dot product.
template <class T>
class StagedOps {
 public:
  using R = Real<T>;

  explicit StagedOps(Block<const T> panel)
      : panel_(panel),
        stride_(ceil_div(panel.rows, 64) * 64),
        memory_(static_cast<T*>(GpuWorker::own().workspace((small_vectors * stride_ + panel.cols) * sizeof(T)))) {}

  T* vector(int k) const { return memory_ + k * stride_; }

  void combine(R a, const T* x, R b, T* y) const {
    const int count = panel_.rows * parts<T>;
    R* to = reinterpret_cast<R*>(y);
    if (b == 0) check(cudaMemsetAsync(y, 0, count * sizeof(R), stream()));
    if (b != 0 && b != 1) check(for_real(cublasSscal, cublasDscal)(cublas(), count, &b, to, 1));
    if (a != 0) check(for_real(cublasSaxpy, cublasDaxpy)(cublas(), count, &a, reinterpret_cast<const R*>(x), 1, to, 1));
  }

  double dot(const T* x, const T* y) const { return dot(panel_.rows, x, y); }

  void direction(const CgState& state, const T* r, T* p, T* x) const {
    combine(static_cast<R>(state.alpha), p, 1, x);
    combine(1, r, static_cast<R>(state.beta), p);
  }

  double normal(const T* x, const T* b, T* t) const {
    T* u = vector(small_vectors);
    normal_by_cublas(panel_, x, b, 1, u, t);
    return b != nullptr ? dot(panel_.cols, u, u) : 0;
  }

  void store(R a, const T* x, T* y) const { combine(a, x, 0, y); }

 private:
  template <class ForFloat, class ForDouble>
  static auto for_real(ForFloat for_float, ForDouble for_double) {
    return for_type<R>(for_float, for_double);
  }

  static double dot(int count, const T* x, const T* y) {
    R sum = 0;
    check(for_real(cublasSdot, cublasDdot)(cublas(), count * parts<T>, reinterpret_cast<const R*>(x), 1,
                                           reinterpret_cast<const R*>(y), 1, &sum));
    return sum;
  }

  Block<const T> panel_;
  Index stride_;
  T* memory_;
};

template <class T>
void small_cgls_staged(const SmallArguments& arguments, In<T> panel, In<T> b, InOut<T> x, Out<ColumnOutcome> outcomes) {
  StagedOps<T> ops(panel);
  std::vector<ColumnOutcome> found(x.cols);
  for (int j = 0; j < x.cols; ++j) found[j] = solve_small(ops, arguments, &b(0, j), &x(0, j));
  check(cudaMemcpyAsync(outcomes.data, found.data(), x.cols * sizeof(ColumnOutcome), cudaMemcpyHostToDevice, stream()));
  check(cudaStreamSynchronize(stream()));
}

template <class Team>
struct OnlyAs {
  template <class T>
  static void run(const SmallArguments& arguments, In<T> panel, In<T> b, InOut<T> x, Out<ColumnOutcome> outcomes) {
    if (run_as_team<Team>(arguments, panel, b, x, outcomes)) return;
    throw InputError(std::string("small_cgls=") + Team::name + " cannot hold a " + std::to_string(panel.cols) + "x" +
                     std::to_string(panel.rows) + " matrix on this GPU, or needs a newer one or a build for it");
  }
};

template <class T>
void small_cgls_best(const SmallArguments& arguments, In<T> panel, In<T> b, InOut<T> x, Out<ColumnOutcome> outcomes) {
  if (run_as_team<ClusterTeam>(arguments, panel, b, x, outcomes)) return;
  if (!run_as_team<GridTeam>(arguments, panel, b, x, outcomes)) small_cgls_staged(arguments, panel, b, x, outcomes);
}

STARTILE_IMPLEMENT(small_cgls, best, cuda, STARTILE_KERNELS(small_cgls_best));
STARTILE_IMPLEMENT(small_cgls, cluster, cuda, STARTILE_KERNELS(OnlyAs<ClusterTeam>::run));
STARTILE_IMPLEMENT(small_cgls, grid, cuda, STARTILE_KERNELS(OnlyAs<GridTeam>::run));
STARTILE_IMPLEMENT(small_cgls, staged, cuda, STARTILE_KERNELS(small_cgls_staged));

}  // namespace
}  // namespace startile::detail
