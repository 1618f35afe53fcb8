#include "codelets/dense/gemm.hpp"
#include "codelets/registry/registry.hpp"
#include "config/runtime/context.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

/// A product by a chosen implementation, a dense solution, a sparse one, and a factor.
std::array<std::vector<double>, 4> small_results(const Settings& settings) {
  const Runtime own(settings);
  EXPECT_EQ(own.scheduler(), settings.scheduler);
  constexpr Index n = 40;
  const Layout layout{16};
  Matrix<double> a(own, n, n, layout);
  Matrix<double> c(own, n, n, layout);
  Matrix<double> b(own, n, 1, layout);
  Matrix<double> dense_x(own, n, 1, layout);
  Matrix<double> sparse_x(own, n, 1, layout);
  generate_spd(a);
  generate_random(b);
  select_implementation(own, "gemm", "reference");
  const std::atomic<Index>& tasks = detail::gemm_codelet().implementations().back().tasks_run;
  const Index before = tasks;
  gemm(1, a, a, 0, c);
  own.wait();
  select_implementation(own, "gemm", "");
  EXPECT_EQ(own.context()->world().sum(tasks - before), 27);
  const SolveOptions briefly{.fixed_iterations = 2};
  EXPECT_LT(cg(a, b, dense_x, briefly).relative_residual, 1);
  const SparseMatrix<double> sparse = random_sparse<double>(n, Shape::scattered).as<double>(16, own);
  EXPECT_LT(cg(sparse, b, sparse_x, briefly).relative_residual, 1);
  EXPECT_EQ(cholesky(a), std::nullopt);
  return {c.gather(), dense_x.gather(), sparse_x.gather(), a.gather()};
}

TEST(Schedulers, AllThatAreListedGiveTheSameBits) {
  const int ranks = runtime().ranks();
  if (ranks > 2) GTEST_SKIP() << "a scheduler sees only its own rank";
  stop_runtime();
  const auto expected = small_results({MPI_COMM_SELF, 1, 0, "eager"});
  for (const std::string& name : detail::scheduler_names()) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(small_results({MPI_COMM_WORLD, ranks == 1 ? 3 : 1, 0, name}) == expected);
  }
}

TEST(Schedulers, OneWithTeamsRunsATaskOnceAfterALargerRuntime) {
  stop_runtime();
  const auto expected = small_results({MPI_COMM_SELF, 3, 0, "eager"});
  EXPECT_TRUE(small_results({MPI_COMM_SELF, 2, 0, "modular-prandom"}) == expected);
}

/// A product and a direct solve, each of several times the cap.
std::array<std::vector<double>, 2> spilled_results(const Settings& settings) {
  const Runtime own(settings);
  constexpr Index n = 700;
  const Layout layout{100};
  Matrix<double> a(own, n, n, layout);
  Matrix<double> c(own, n, n, layout);
  Matrix<double> x(own, n, 3, layout);
  Matrix<double> y(own, n, 3, layout);
  generate_spd(a);
  generate_random(x);
  gemm(1, a, a, 0, c);
  gemm(1, c, x, 0, y);
  EXPECT_EQ(cholesky(a), std::nullopt);
  cholesky_solve(a, x);
  return {x.gather(), y.gather()};
}

TEST(Schedulers, UnderACapEachGivesThoseBitsOrIsRefused) {
  const int ranks = runtime().ranks();
  if (ranks > 2) GTEST_SKIP() << "a scheduler sees only its own rank";
  stop_runtime();
  const auto expected = spilled_results({MPI_COMM_SELF, 1, 0, "eager"});
  std::vector<std::string> refused;
  for (const std::string& name : detail::scheduler_names()) {
    SCOPED_TRACE(name);
    try {
      EXPECT_TRUE(spilled_results({MPI_COMM_WORLD, ranks == 1 ? 2 : 1, 0, name, "", 1 << 20}) == expected);
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("under a memory cap"));
      refused.push_back(name);
    }
  }
  EXPECT_THAT(refused, testing::Each(testing::MatchesRegex("modular-(dmda|p?heft|heteroprio).*")));
}

}  // namespace
}  // namespace startile::test
