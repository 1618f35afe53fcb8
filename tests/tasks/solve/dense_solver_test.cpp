#include "tests/tasks/dense/factor_samples.hpp"

namespace startile::test {
namespace {

template <class T>
class DenseSolver : public testing::Test {};
TYPED_TEST_SUITE(DenseSolver, Scalars, );

TYPED_TEST(DenseSolver, SolvesEverySampleThatHasASolution) {
  using T = TypeParam;
  for (const auto& [name, a, tile] : factor_samples<T>()) {
    const Plain b = a * random_plain<T>(a.cols, 2, 1);
    Matrix<T> x(runtime(), a.cols, 2, {3});
    const SolveResult result = solve(a.template as<T>({2 * tile}), b.as<T>({5}), x);
    EXPECT_EQ(result.status, Status::converged) << name << ": " << result.message;
    EXPECT_LE(error_ratio<T>(a * Plain(x), b), 3) << name;
  }
}

TEST(DenseFactors, AreKeptForLaterSolvesAndRenewedByAnUpdate) {
  const Plain first = random_plain<double>(20, 20, 1);
  const Plain expected = random_plain<double>(20, 1, 2);
  Matrix<double> a = first.as<double>({8});
  Matrix<double> x(runtime(), 20, 1);
  std::vector<HistoryEntry> history;
  Solver<double> solver(a, {.mixed_precision = true, .history = &history});
  const SolveResult result = solver.solve((first * expected).as<double>(), x);
  EXPECT_TRUE(is_near(Plain(x), expected, 1e-13));
  EXPECT_EQ(std::ssize(history), result.iterations + 1);
  EXPECT_EQ(history.back().relative_residual, result.relative_residual);
  EXPECT_EQ(solver.solve((first * expected).as<double>(), x).iterations, 0);
  EXPECT_EQ(solver.solve(Plain(20, 1).as<double>(), x).status, Status::converged);
  EXPECT_EQ(norm(x), 0);

  scale(4, a);
  solver.update(a);
  solver.apply((first * expected).as<double>(), x);
  EXPECT_TRUE(is_near(Plain(x), 0.25 * expected, 1e-13));
}

TEST(DenseFactors, HeedTheLimitsOfASolve) {
  const Matrix<double> a = random_plain<double>(20, 20, 1).as<double>({8});
  const Matrix<double> b = random_plain<double>(20, 2, 2).as<double>();
  const auto ending = [&](SolveOptions options) {
    Matrix<double> x(runtime(), 20, 2);
    options.mixed_precision = true;
    options.rtol = 1e-12;
    const SolveResult result = solve(a, b, x, options);
    return std::pair{result.status, result.iterations};
  };
  EXPECT_EQ(ending({.max_iterations = 1}), std::pair(Status::max_iterations, Index{1}));
  EXPECT_EQ(ending({.fixed_iterations = 9}), std::pair(Status::fixed_iterations, Index{9}));
  EXPECT_EQ(ending({.stop = [](Index, Index iteration, double) { return iteration == 1; }}),
            std::pair(Status::stopped, Index{1}));
}

TEST(DenseFactors, ComeBackFromAFileOnAnotherGrid) {
  const Folder folder;
  const Plain tall = random_plain<Number>(30, 4, 1) * random_plain<Number>(4, 9, 2);
  const Matrix<Number> b = random_plain<Number>(30, 1, 3).as<Number>();
  Matrix<Number> x(runtime(), 9, 1);
  Matrix<Number> again(runtime(), 9, 1);
  const Matrix<Number> a = tall.as<Number>({4});
  Solver<Number> solver(a);
  solver.solve(b, x);
  solver.save_factors(folder / "a.factors");

  const SavedFactors saved(runtime(), folder / "a.factors");
  const Matrix<Number> elsewhere = tall.as<Number>({saved.tile(), {1, runtime().ranks()}});
  Solver<Number> reader(elsewhere, saved);
  reader.solve(b, again);
  EXPECT_TRUE(is_near(Plain(again), Plain(x), runtime().cuda_workers() > 0 ? 1e-12 : 0));
  EXPECT_EQ(reader.summary().rank, 4);
  EXPECT_THAT([&] { Solver<Number>(elsewhere, saved); }, throws("open the file again"));
  EXPECT_THAT([&] { Solver<Number>(a, {.method = Method::cgls}).save_factors(folder / "none"); }, throws("no factors"));
}

}  // namespace
}  // namespace startile::test
