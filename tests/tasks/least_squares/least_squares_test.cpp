#include "tests/sparse.hpp"

namespace startile::test {
namespace {

template <class T>
class LeastSquares : public testing::Test {};
TYPED_TEST_SUITE(LeastSquares, Scalars);

TYPED_TEST(LeastSquares, MeetsTheNormalEquationsInAnyShapeAndLayout) {
  using T = TypeParam;
  const double rtol = 200 * detail::epsilon<T>;
  for (const auto& [rows, cols] : {std::pair{37, 11}, {11, 37}, {1, 1}}) {
    for (const Index tile : {5, 64}) {
      const Plain a = random_plain<T>(rows, cols, 1);
      const Plain b = random_plain<T>(rows, 3, 2);
      Matrix<T> x = random_plain<T>(cols, 3, 3).template as<T>({2});
      const LeastSquaresResult result = cgls(a.as<T>({tile}), b.as<T>({7}), x, {.rtol = rtol}, 0.5);
      ASSERT_EQ(result.status, Status::converged) << result.message;
      const Plain adjoint = a.under(Op::adjoint);
      EXPECT_TRUE(is_near(adjoint * (a * Plain(x)) + 0.25 * Plain(x), adjoint * b, 2 * rtol));
      EXPECT_LE(result.residual_norm, 1.001 * (b - a * Plain(x)).norm());
      EXPECT_GE(result.residual_norm, 0.577 * (b - a * Plain(x)).norm());
    }
  }
}

TYPED_TEST(LeastSquares, FusedTasksGiveTheBitsOfTheTiledSolver) {
  using T = TypeParam;
  if (runtime().cuda_workers() > 0) GTEST_SKIP() << "only CPUs promise the same bits";
  const Matrix<T> a = random_plain<T>(19, 41, 1).template as<T>();
  const Matrix<T> b = random_plain<T>(19, 5, 2).template as<T>();
  for (SolveOptions options : {SolveOptions{}, {.max_iterations = 4}, {.fixed_iterations = 60}}) {
    const Plain guess = options.max_iterations ? random_plain<T>(41, 5, 3) : Plain(41, 5);
    const double damping = options.max_iterations ? 0.3 : 0;
    Matrix<T> fused = guess.as<T>();
    Matrix<T> tiled = guess.as<T>();
    const LeastSquaresResult quick = cgls(a, b, fused, options, damping);
    options.monitor = [](Index, Index, double) {};
    const LeastSquaresResult watched = cgls(a, b, tiled, options, damping);
    EXPECT_TRUE(std::isnan(quick.condition_estimate) && watched.condition_estimate > 1);
    EXPECT_EQ(fused.gather(), tiled.gather());
    EXPECT_EQ(std::tie(quick.status, quick.iterations, quick.message),
              std::tie(watched.status, watched.iterations, watched.message));
  }
}

TEST(Cgls, ARefusalLeavesEveryColumnAsItWas) {
  Plain b = random_plain<double>(9, 3, 2);
  b(4, 2) = std::nan("");
  Matrix<double> x = Plain(5, 3, 1).as<double>();
  EXPECT_EQ(cgls(random_plain<double>(9, 5, 1).as<double>(), b.as<double>(), x).status, Status::not_finite);
  EXPECT_EQ(x.gather(), std::vector<double>(15, 1));
}

TYPED_TEST(LeastSquares, SolvesASparseSystem) {
  using T = TypeParam;
  const Entries a = random_sparse<T>(90, Shape::scattered);
  const Plain b = random_plain<T>(90, 1, 2);
  Matrix<T> x(runtime(), 90, 1);
  ASSERT_EQ(cgls(a.as<T>(16), b.as<T>(), x).status, Status::converged);
  EXPECT_TRUE(is_near(a * Plain(x), b, 1e-3));
}

TYPED_TEST(LeastSquares, RecoversSparseSignals) {
  using T = TypeParam;
  const Plain a = random_plain<T>(40, 70, 1);
  Plain truth(70, 6);
  for (Index j = 1; j < 6; ++j) {
    for (Index k = 0; k < 3; ++k) truth(7 * j + 11 * k, j) = static_cast<double>(k + j);
  }
  Matrix<T> x = Plain(70, 6, 1).as<T>({4});
  const RecoverResult result = recover(a.as<T>({16}), (a * truth).as<T>(), x, 3);
  EXPECT_EQ(result.status, Status::converged) << result.message;
  EXPECT_TRUE(is_near(Plain(x), truth, 1e-4));
  EXPECT_THAT([&] { recover(a.as<T>(), (a * truth).as<T>(), x, 14); }, throws("at most 13"));
}

TEST(LeastSquaresShapes, AreChecked) {
  const Matrix<double> a(runtime(), 4, 3);
  Matrix<double> four(runtime(), 4, 1);
  Matrix<double> three(runtime(), 3, 1);
  EXPECT_THAT([&] { cgls(a, three, four); }, throws("A has 4 rows"));
  EXPECT_THAT([&] { cgls(a, Plain(4, 1).as<double>(), four); }, throws("needs one of 3x1"));
  EXPECT_THAT([&] { cgls(a, four, three, {}, -1); }, throws("damping"));
}

}  // namespace
}  // namespace startile::test
