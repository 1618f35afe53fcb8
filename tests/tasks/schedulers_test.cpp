#include "config/starpu_session.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

/// A product, a dense solution and a sparse one.
std::array<std::vector<double>, 3> small_results(const Settings& settings) {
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
  gemm(1, a, a, 0, c);
  const SolveOptions briefly{.fixed_iterations = 2};
  EXPECT_LT(cg(a, b, dense_x, briefly).relative_residual, 1);
  const SparseMatrix<double> sparse = random_sparse<double>(n, Shape::scattered).as<double>(16, own);
  EXPECT_LT(cg(sparse, b, sparse_x, briefly).relative_residual, 1);
  return {c.gather(), dense_x.gather(), sparse_x.gather()};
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

}  // namespace
}  // namespace startile::test
