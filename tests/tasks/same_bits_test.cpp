#include "tests/sparse.hpp"

namespace startile::test {
namespace {

/// The entries of products by each algorithm, and of dense and sparse solutions.
template <Scalar T>
std::vector<std::vector<T>> compute(const Settings& settings, const Grid& grid) {
  const Runtime own(settings);
  const Layout layout{13, grid};
  constexpr Index n = 190;
  Matrix<T> a(own, n, n, layout);
  Matrix<T> b(own, n, 20, layout);
  Matrix<T> c(own, n, 20, layout);
  generate_spd(a, 5);
  generate_random(b, 5);
  std::vector<std::vector<T>> results;
  for (const GemmAlgorithm algorithm : {GemmAlgorithm::stationary_c, GemmAlgorithm::stationary_a}) {
    gemm(T(0.3F), transpose(a), b, T(0.7F), c, algorithm);
    results.push_back(c.gather());
  }
  Matrix<T> rhs(own, n, 1, layout);
  Matrix<T> x(own, n, 1, layout);
  generate_random(rhs, 6);
  EXPECT_EQ(cg(a, rhs, x).status, Status::converged);
  results.push_back(x.gather());

  const Entries sparse = random_sparse<T>(n, Shape::scattered);
  for (const auto& [tile, variant, preconditioner] : {std::tuple{15, CgVariant::classic, Preconditioner::jacobi},
                                                      {70, CgVariant::single_reduction, Preconditioner::ic0},
                                                      {n, CgVariant::pipelined, Preconditioner::sgs}}) {
    Matrix<T> solution(own, n, 1);
    EXPECT_EQ(cg(sparse.as<T>(tile, own), rhs, solution, {.variant = variant}, preconditioner).status,
              Status::converged);
    results.push_back(solution.gather());
  }
  return results;
}

template <class T>
class SameBits : public testing::Test {};
using Two = testing::Types<double, std::complex<float>>;
TYPED_TEST_SUITE(SameBits, Two, );

TYPED_TEST(SameBits, WhateverTheRanksWorkersAndScheduler) {
  const std::vector<Grid> grids = all_grids();
  stop_runtime();
  const auto alone = compute<TypeParam>({MPI_COMM_SELF, 1, 0, "eager"}, {});
  const std::array schedulers{"lws", "dmda", "random", "prio", "ws"};
  for (std::size_t k = 0; k < std::max(grids.size(), schedulers.size()); ++k) {
    const Settings settings{MPI_COMM_WORLD, 1 + static_cast<int>(k % 3), 0, schedulers.at(k % schedulers.size())};
    EXPECT_TRUE(compute<TypeParam>(settings, grids[k % grids.size()]) == alone) << settings.scheduler;
  }
}

TEST(Generators, DependOnSeedStreamAndPositionAlone) {
  const auto made = [](Index rows, Index tile, std::uint64_t seed, std::uint32_t stream) {
    Matrix<double> a(runtime(), rows, 30, {tile});
    generate_random(a, seed, stream);
    return Plain(a);
  };
  const Plain a = made(40, 7, 1, 0);
  EXPECT_EQ(a.entries, made(40, 64, 1, 0).entries);
  EXPECT_EQ(a(20, 29), made(21, 5, 1, 0)(20, 29));
  EXPECT_NE(a(0, 0), made(1, 7, 2, 0)(0, 0));
  EXPECT_NE(a(0, 0), made(1, 7, 1, 1)(0, 0));
  EXPECT_NEAR((a - Plain(40, 30, 0.5)).norm(), std::sqrt(1200.0 / 12), 0.5);
  for (const Number& entry : a.entries) EXPECT_TRUE(entry.real() >= 0 && entry.real() < 1);
}

}  // namespace
}  // namespace startile::test
