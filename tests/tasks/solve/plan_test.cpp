#include "tests/oracle.hpp"

namespace startile::test {
namespace {

TEST(Plans, KeepAWishAndChooseTheRest) {
  constexpr Index n = 20'000;
  const auto plans = [](const Layout& wish) {
    return std::array<Plan, 4>{plan_gemm<double>(runtime(), {n, n, n}, wish), plan_cg<double>(runtime(), n, 1, wish),
                               plan_cholesky<double>(runtime(), n, 1, wish),
                               plan_cgls<double>(runtime(), n, n, 1, wish)};
  };
  for (const auto& [layout, bytes] : plans({0})) {
    EXPECT_THAT(layout.tile, testing::AllOf(testing::Ge(256), testing::Le(n / 2)));
    EXPECT_EQ(layout.grid.rows * layout.grid.cols, runtime().ranks());
    EXPECT_GE(runtime().context()->world().sum(bytes), sizeof(double) * n * n / 2);
  }
  for (const auto& [layout, bytes] : plans({300, {1, 1}})) {
    EXPECT_EQ(std::tie(layout.tile, layout.grid.rows, layout.grid.cols), std::tuple(300, 1, 1));
  }
  EXPECT_THROW(plan_cg<double>(runtime(), n, 1, {-1}), InputError);
}

TEST(Checks, RefuseShapesThatDoNotMatch) {
  const Matrix<double> a(runtime(), 3, 2);
  const Matrix<double> x(runtime(), 2, 1);
  const Matrix<double> b(runtime(), 3, 1);
  EXPECT_THAT([&] { check_solution(a, x, x, 1e-8); }, throws<InputError>("cannot compare"));
  EXPECT_THAT([&] { check_solution(a, b, x, 1e-8); }, throws<InputError>("square"));
  EXPECT_THAT([&] { check_least_squares(a, b, b, 0, 1e-8); }, throws<InputError>("cannot compare"));
  EXPECT_THAT([&] { check_product(1, a, x, 1, nullptr, b); }, throws<InputError>("c0"));
}

}  // namespace
}  // namespace startile::test
