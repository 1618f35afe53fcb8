// Times u = Aᵏ u in single precision, in the three ways of small_cgls: powers_peer staged|grid|cluster N K
// It exits 2 for a way that this GPU cannot take, and fails if the result differs from the host's.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include "codelets/least_squares/team.cuh"

using namespace startile;
using namespace startile::detail;

namespace {

/// Each member multiplies its rows, and gathers the others' results from their boxes.
template <class Team>
__global__ void __launch_bounds__(block_threads)
    powers_kernel(Team team, Block<const float> transposed, int power, const float* from, float* to) {
  const TeamPlan& plan = team.plan;
  const ResidentRowsOf<float> rows(plan, team.member(), transposed);
  auto* u = reinterpret_cast<float*>(team_memory() + plan.vector(0));
  for_each_in_block(plan.cols, [&](int i) { u[i] = from[i]; });
  team.meet();
  for (int k = 0; k < power; ++k) {
    const auto part_of = [&](int member) {
      return reinterpret_cast<float*>(team.box(member, k % 2) + TeamPlan::box_vector);
    };
    rows.multiply(u, [&](int row, float product) { part_of(team.member())[row] = product; });
    team.meet();
    for_each_in_block(plan.cols, [&](int i) { u[i] = part_of(plan.holder(i))[i - plan.first_row(plan.holder(i))]; });
  }
  if (team.member() == 0) for_each_in_block(plan.cols, [&](int i) { to[i] = u[i]; });
  team.meet();
}

float* upload(const std::vector<float>& values) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(float)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return memory;
}

template <class Work>
double seconds_each(Work work) {
  constexpr int repeats = 20;
  work();
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < repeats; ++k) work();
  check(cudaDeviceSynchronize());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

template <class Team>
double time_team(Block<const float> a, int power, const float* from, float* to) {
  const TeamKernel kernel(powers_kernel<Team>, {a.rows, a.rows, 1, sizeof(float)});
  if (!kernel.can_run()) return NAN;
  float* workspace = upload(std::vector<float>(kernel.workspace_bytes() / sizeof(float) + 1));
  return seconds_each([&] { kernel.launch(nullptr, workspace, 1, a, power, from, to); });
}

double time_staged(Block<const float> a, int power, const float* from, float* to) {
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  float* const turns[] = {to, upload(std::vector<float>(a.rows))};
  const float one = 1;
  const float zero = 0;
  return seconds_each([&] {
    for (int left = power; left > 0; --left) {
      check(cublasSgemv(blas, CUBLAS_OP_T, a.rows, a.cols, &one, a.data, a.ld, left == power ? from : turns[left % 2],
                        1, &zero, turns[1 - left % 2], 1));
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const int n = std::stoi(arguments.at(1));
  const int power = std::stoi(arguments.at(2));

  // Near a cyclic shift, so that u neither fades nor settles.
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> transposed(Index{n} * n);
  std::vector<float> u(n);
  for (float& entry : transposed) entry = uniform(random) / (8 * n);
  for (int i = 0; i < n; ++i) transposed[Index{i} * n + (i + 1) % n] = 1, u[i] = uniform(random);

  const Block<const float> a{upload(transposed), n, n, n};
  float* result = upload(u);
  const auto time = arguments[0] == "staged" ? time_staged
                    : arguments[0] == "grid" ? time_team<GridTeam>
                                             : time_team<ClusterTeam>;
  const double seconds = time(a, power, upload(u), result);
  if (std::isnan(seconds)) return std::fputs("this GPU cannot take that way\n", stderr), 2;

  for (int k = 0; k < power; ++k) {
    const std::vector<float> before = u;
    for (int i = 0; i < n; ++i) u[i] = std::inner_product(before.begin(), before.end(), &transposed[Index{i} * n], 0.0);
  }
  std::vector<float> found(n);
  check(cudaMemcpy(found.data(), result, n * sizeof(float), cudaMemcpyDeviceToHost));
  for (int i = 0; i < n; ++i) {
    if (!(std::abs(found[i] - u[i]) < 1e-3F)) return std::fputs("the product is wrong\n", stderr), 1;
  }
  std::printf("{\"seconds\": %g}\n", seconds);
}
