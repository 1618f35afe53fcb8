#include "data/dense/tiles.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

/// A lower triangle with a positive diagonal that outweighs the rest.
template <Scalar T>
Plain random_factor(Index n) {
  Plain l = random_plain<T>(n, n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i <= j; ++i) l(i, j) = i < j ? 0 : 2 * std::sqrt(n) + l(i, j).real();
  }
  return l;
}

template <class T>
class Cholesky : public testing::Test {};
TYPED_TEST_SUITE(Cholesky, Scalars, );

TYPED_TEST(Cholesky, RecoversAKnownFactorAndSolutionFromTheLowerTriangle) {
  using T = TypeParam;
  for (const auto& [n, tile] : {std::pair{0, 4}, {1, 4}, {2, 64}, {23, 5}, {85, 70}}) {
    const Plain l = random_factor<T>(n);
    const Plain a = l * l.under(Op::adjoint);
    const Plain x = random_plain<T>(n, 7, 1);
    for (const Grid& grid : all_grids()) {
      Matrix<T> factor = triangle_of(a, Triangle::lower, NAN).template as<T>({tile, grid});
      Matrix<T> b = (a * x).template as<T>({tile, grid});
      ASSERT_EQ(cholesky(factor), std::nullopt);
      cholesky_solve(factor, b);
      EXPECT_TRUE(is_near(Plain(factor), l, 10 * detail::epsilon<T>)) << n;
      EXPECT_TRUE(is_near(Plain(b), x, 30 * detail::epsilon<T>)) << n;
    }
  }
}

TYPED_TEST(Cholesky, TakesEitherTriangleAndLeavesTheOtherOnRequest) {
  using T = TypeParam;
  const Plain l = random_factor<T>(23);
  const Plain a = l * l.under(Op::adjoint);
  const Plain x = random_plain<T>(23, 2, 1);
  double logarithm = 0;
  for (Index k = 0; k < l.rows; ++k) logarithm += 2 * std::log(l(k, k).real());
  for (const Grid& grid : all_grids()) {
    for (int form = 1; form < 4; ++form) {
      const auto triangle = static_cast<Triangle>(form % 2);
      const auto other = static_cast<OtherTriangle>(form / 2);
      Matrix<T> factor = triangle_of(a, triangle, 7).as<T>({5, grid});
      Matrix<T> b = (a * x).template as<T>({5, grid});
      ASSERT_EQ(cholesky(factor, triangle, other), std::nullopt);
      cholesky_solve(factor, b, triangle);
      const Plain stored = l.under(triangle == Triangle::lower ? Op::none : Op::adjoint);
      EXPECT_TRUE(is_near(Plain(factor), triangle_of(stored, triangle, form < 2 ? 0 : 7), 10 * detail::epsilon<T>));
      EXPECT_TRUE(is_near(Plain(b), x, 30 * detail::epsilon<T>));
      EXPECT_NEAR(cholesky_log_determinant(factor), logarithm, 100 * detail::epsilon<T>);
    }
  }
}

TYPED_TEST(Cholesky, NamesTheFirstBadPivotOnEveryRank) {
  using T = TypeParam;
  const auto bad_pivot = [](const Plain& a, Index tile) {
    Matrix<T> matrix = a.as<T>({tile});
    return cholesky(matrix);
  };
  for (const Index tile : {1, 4, 64}) {
    EXPECT_EQ(bad_pivot({{1, 2}, {2, 1}}, tile), 1);
    EXPECT_EQ(bad_pivot({{1, 0}, {0, NAN}}, tile), 1);
    EXPECT_EQ(bad_pivot({{1, 0}, {0, INFINITY}}, tile), 1);
    EXPECT_EQ(bad_pivot({{-1, 0}, {0, -1}}, tile), 0);
    const Plain l = random_factor<T>(14);
    for (const Index row : {5, 13}) {
      Plain a = l * l.under(Op::adjoint);
      a(row, row) -= 1.01 * std::norm(l(row, row));
      EXPECT_EQ(bad_pivot(a, tile), row);
    }
  }
}

TEST(CholeskyStorage, KeepsNoTileAboveTheDiagonalAndZeroesThoseOfAnArray) {
  Matrix<double> a(runtime(), 20, 20, {4});
  generate_spd(a, 1);
  const Plain whole(a);
  ASSERT_EQ(cholesky(a), std::nullopt);
  const Folder folder;
  save(a, folder / "l.npy");
  save(a, folder / "l.csv");
  a.tiles().for_each_local([&](Index i, Index j) { EXPECT_EQ(a.tiles().is_blank(i, j), i < j); });

  std::vector<double> array;
  for (const Number& entry : whole.entries) array.push_back(entry.real());
  auto wrapped = Matrix<double>::wrap(runtime(), 20, 20, array.data(), 20, {4, {1, 1}});
  ASSERT_EQ(cholesky(wrapped), std::nullopt);
  EXPECT_TRUE(is_near(Plain(wrapped), Plain(load<double>(runtime(), folder / "l.csv")), 1e-15));
}

TEST(CholeskyShapes, AreChecked) {
  Matrix<float> wide(runtime(), 3, 4);
  Matrix<float> square(runtime(), 4, 4, {2});
  Matrix<float> other_tile(runtime(), 4, 1, {3});
  EXPECT_THAT([&] { static_cast<void>(cholesky(wide)); }, throws("square matrix, not 3x4"));
  EXPECT_THAT([&] { cholesky_solve(square, wide); }, throws("L has 4 rows"));
  EXPECT_THAT([&] { cholesky_solve(square, other_tile); }, throws("same tile edge"));
  EXPECT_THAT([&] { cholesky_solve(square, square); }, throws("two matrices"));
}

TEST(CholeskyEach, FactorsMatricesOfSeveralRanksAndTellsWhichFail) {
  auto good = Matrix<double>::on_rank(runtime(), runtime().ranks() - 1, 9, 9, 4);
  generate_spd(good);
  const Plain whole(good);
  Matrix<double> bad(runtime(), 9, 9, {2});
  bad.fill([](Index i, Index j) { return i != j ? 0 : i < 5 ? 1 : -1; });
  EXPECT_THAT(cholesky_each<double>({&bad, &good}), testing::ElementsAre(5, std::nullopt));
  EXPECT_TRUE(is_near(Plain(good) * Plain(good).under(Op::adjoint), whole, 1e-14));
  EXPECT_THAT([&] { static_cast<void>(cholesky_each<double>({&good, &good})); }, throws("distinct"));
}

}  // namespace
}  // namespace startile::test
