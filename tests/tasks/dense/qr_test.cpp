#include "tests/tasks/dense/factor_samples.hpp"

namespace startile::test {
namespace {

template <class T>
class Qr : public testing::Test {};
TYPED_TEST_SUITE(Qr, Scalars, );

TYPED_TEST(Qr, FactorsEverySampleAlikeOnAnyGrid) {
  using T = TypeParam;
  const std::vector<Grid> grids = all_grids();
  std::size_t turn = sizeof(T);
  for (const auto& [name, a, tile] : factor_samples<T>()) {
    SCOPED_TRACE(name);
    const Layout layout{tile, grids[turn++ % grids.size()]};
    Matrix<T> factors = a.template as<T>(layout);
    Matrix<T> on_one_rank = a.template as<T>({tile, {1, 1}});
    const Reflectors<T> reflectors = qr(factors);
    static_cast<void>(qr(on_one_rank));
    EXPECT_TRUE(runtime().cuda_workers() > 0 || factors.gather() == on_one_rank.gather());

    const Index order = std::min(a.rows, a.cols);
    Matrix<T> thin = corner_of(identity(a.rows), a.rows, order).template as<T>(layout);
    apply_q(factors, reflectors, Op::none, thin);
    const Plain q(thin);
    EXPECT_LE(error_ratio<T>(q.under(Op::adjoint) * q, identity(order)), 2);
    EXPECT_LE(error_ratio<T>(q * triangle_of(corner_of(Plain(factors), order, a.cols), Triangle::upper), a), 2);
  }
}

TYPED_TEST(Qr, FitsATallMatrixAndGivesItsAdjointTheShortestSolution) {
  using T = TypeParam;
  const Plain a = random_plain<T>(37, 10, 1);
  const Plain b = random_plain<T>(37, 1, 2);
  const Plain shortest = a * random_plain<T>(10, 5, 3);
  for (const Grid& grid : all_grids()) {
    const Layout layout{4, grid};
    Matrix<T> factors = a.as<T>(layout);
    const Reflectors<T> reflectors = qr(factors);
    const auto solved = [&](Op op, const Plain& right_side) {
      Matrix<T> own = right_side.as<T>(layout);
      Matrix<T> x = Plain(a.under(op).cols, right_side.cols, NAN).as<T>(layout);
      qr_solve(factors, reflectors, op, own, x);
      return Plain(x);
    };
    EXPECT_TRUE(
        is_near(a.under(Op::adjoint) * (a * solved(Op::none, b)), a.under(Op::adjoint) * b, 30 * detail::epsilon<T>));
    EXPECT_TRUE(is_near(solved(Op::adjoint, a.under(Op::adjoint) * shortest), shortest, 30 * detail::epsilon<T>));
  }
}

TEST(QrTree, HasThreeLevelsForOverAThousandTiles) {
  const Plain a = random_plain<double>(2 * 1025 - 1, 2, 1);
  Matrix<double> factors = a.as<double>({2, {1, 1}});
  static_cast<void>(qr(factors));
  const Plain r = triangle_of(corner_of(Plain(factors), 2, 2), Triangle::upper);
  EXPECT_TRUE(is_near(r.under(Op::adjoint) * r, a.under(Op::adjoint) * a, 1e-14));
}

TEST(QrShapes, AreChecked) {
  Matrix<float> tall(runtime(), 6, 4, {2});
  Matrix<float> wide(runtime(), 4, 6, {2});
  Matrix<float> b(runtime(), 6, 1, {2});
  const Reflectors<float> reflectors = qr(tall);
  EXPECT_THAT([&] { apply_q(wide, reflectors, Op::none, tall); }, throws("needs 4 rows, not 6"));
  EXPECT_THAT([&] { apply_q(tall, qr(wide), Op::none, b); }, throws("another shape"));
  EXPECT_THAT([&] { qr_solve(wide, reflectors, Op::none, b, b); }, throws("factor its adjoint"));
}

}  // namespace
}  // namespace startile::test
