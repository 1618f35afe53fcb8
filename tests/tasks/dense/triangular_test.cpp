#include "tests/oracle.hpp"

namespace startile::test {
namespace {

template <class T>
class Triangular : public testing::Test {};
TYPED_TEST_SUITE(Triangular, Scalars, );

TYPED_TEST(Triangular, SolvesOnEitherSideWithEveryView) {
  using T = TypeParam;
  const Plain whole = 0.1 * random_plain<T>(19, 19, 1) + Number(2) * identity(19);
  const std::vector<Grid> grids = all_grids();
  for (int form = 0; form < 24; ++form) {
    const auto op = static_cast<Op>(form % 3);
    const auto triangle = static_cast<Triangle>(form / 3 % 2);
    const auto side = static_cast<Side>(form / 6 % 2);
    const auto diagonal = static_cast<Diagonal>(form / 12);
    Plain a = triangle_of(whole, triangle);
    for (Index k = 0; diagonal == Diagonal::unit && k < a.rows; ++k) a(k, k) = 1;
    const Index others = form % 5 < 2 ? 1 : 11;
    const Plain x = side == Side::left ? random_plain<T>(19, others, 2) : random_plain<T>(others, 19, 2);
    const Layout layout{4, grids[form % grids.size()]};
    const Matrix<T> stored = triangle_of(whole, triangle, NAN).as<T>(layout);
    Matrix<T> b = (side == Side::left ? a.under(op) * x : x * a.under(op)).template as<T>(layout);
    triangular_solve<T>({stored, op}, triangle, b, side, diagonal);
    EXPECT_TRUE(is_near(Plain(b), x, 10 * detail::epsilon<T>)) << form;
  }
}

TYPED_TEST(Triangular, ARankUpdateKeepsToItsTriangle) {
  using T = TypeParam;
  const std::vector<Grid> grids = all_grids();
  std::size_t turn = 0;
  for (const auto& [n, k] : {std::pair{0, 3}, {9, 0}, {18, 7}, {6, 37}}) {
    for (int form = 0; form < 4; ++form) {
      const auto triangle = static_cast<Triangle>(form % 2);
      const Op op = form < 2 ? Op::none : Op::adjoint;
      const Plain a = random_plain<T>(n, k, 1);
      const Plain old = random_plain<T>(n, n, 2) + random_plain<T>(n, n, 2).under(Op::adjoint);
      const double beta = form == 3 ? 0 : 0.5;
      const Layout layout{4, grids[turn++ % grids.size()]};
      const Matrix<T> factor = a.under(op).as<T>(layout);
      Matrix<T> c = triangle_of(beta == 0 ? NAN * old : old, triangle, 7).template as<T>(layout);
      rank_update<T>(-2, {factor, op}, beta, c, triangle);
      const Plain expected = -2.0 * (a * a.under(Op::adjoint)) + beta * old;
      EXPECT_TRUE(is_near(Plain(c), triangle_of(expected, triangle, 7), 10 * detail::epsilon<T>)) << n << ' ' << form;
    }
  }
}

TYPED_TEST(Triangular, ASymmetricRankUpdateConjugatesNothing) {
  using T = TypeParam;
  const auto alpha = detail::from_parts<T>(-2, 1);
  const auto beta = detail::from_parts<T>(0.5, 3.0);
  for (const auto& [n, k] : {std::pair{9, 0}, {18, 7}, {6, 37}}) {
    for (int form = 0; form < 4; ++form) {
      const auto triangle = static_cast<Triangle>(form % 2);
      const Op op = form < 2 ? Op::none : Op::transpose;
      const Plain a = random_plain<T>(n, k, 1);
      const Plain old = random_plain<T>(n, n, 2);
      Matrix<T> c = triangle_of(old, triangle, 7).template as<T>({4});
      symmetric_rank_update<T>(alpha, {a.under(op).as<T>({4}), op}, beta, c, triangle);
      const Plain expected = Number(alpha) * (a * a.under(Op::transpose)) + Number(beta) * old;
      EXPECT_TRUE(is_near(Plain(c), triangle_of(expected, triangle, 7), 10 * detail::epsilon<T>)) << n << ' ' << form;
    }
  }
}

TEST(TriangularDeterminant, NeitherOverflowsNorLosesItsSign) {
  const Determinant<Number> found =
      triangular_determinant(Plain({{1e200, 5, 6}, {0, {0, 1e200}, 7}, {0, 0, -2}}).as<Number>({2}));
  EXPECT_NEAR(found.log_magnitude, 400 * std::log(10) + std::log(2), 1e-12);
  EXPECT_EQ(found.sign, Number(0, -1));
  EXPECT_EQ(triangular_determinant(Plain({{1, 2}, {0, 0}}).as<float>()).sign, 0);
}

TEST(TriangularShapes, AreChecked) {
  Matrix<Number> square(runtime(), 4, 4, {2});
  Matrix<Number> wide(runtime(), 3, 4, {2});
  Matrix<Number> other_tile(runtime(), 4, 1, {3});
  EXPECT_THAT([&] { triangular_solve(square, Triangle::lower, wide); },
              throws("order 4, but the right-hand side has 3"));
  EXPECT_THAT([&] { triangular_solve(square, Triangle::lower, other_tile); }, throws("same tile edge"));
  EXPECT_THAT([&] { triangular_solve(square, Triangle::lower, square); }, throws("two matrices"));
  EXPECT_THAT([&] { rank_update(1, wide, 0, square); }, throws("cannot update 4x4 with 3x4"));
  EXPECT_THAT([&] { rank_update(1, transpose(wide), 0, square); }, throws("not its transpose"));
  EXPECT_THAT([&] { symmetric_rank_update(1, adjoint(wide), 0, square); }, throws("not its adjoint"));
  EXPECT_THAT([&] { rank_update(1, other_tile, 0, square); }, throws("same tile edge"));
}

}  // namespace
}  // namespace startile::test
