#include "tests/tasks/dense/factor_samples.hpp"

namespace startile::test {
namespace {

template <class T>
class Lu : public testing::Test {};
TYPED_TEST_SUITE(Lu, Scalars, );

TYPED_TEST(Lu, FactorsEverySampleAlikeOnAnyGrid) {
  using T = TypeParam;
  const std::vector<Grid> grids = all_grids();
  std::size_t turn = sizeof(T);
  for (auto [name, a, tile] : factor_samples<T>()) {
    SCOPED_TRACE(name);
    Matrix<T> factors = a.template as<T>({tile, grids[turn++ % grids.size()]});
    Matrix<T> on_one_rank = a.template as<T>({tile, {1, 1}});
    const Pivots pivots = lu(factors);
    const Pivots of_one_rank = lu(on_one_rank);
    if (runtime().cuda_workers() == 0) {
      EXPECT_EQ(pivots.rows, of_one_rank.rows);
      EXPECT_EQ(factors.gather(), on_one_rank.gather());
    }

    const Index order = std::min(a.rows, a.cols);
    Plain l = triangle_of(corner_of(Plain(factors), a.rows, order), Triangle::lower);
    for (Index k = 0; k < order; ++k) {
      l(k, k) = 1;
      for (Index j = 0; j < a.cols; ++j) std::swap(a(k, j), a(pivots.rows.at(k), j));
    }
    for (const Number entry : l.entries) EXPECT_LE(std::abs(entry), detail::is_complex<T> ? 1.4143 : 1);
    EXPECT_LE(error_ratio<T>(l * triangle_of(corner_of(Plain(factors), order, a.cols), Triangle::upper), a), 1);
  }
}

TYPED_TEST(Lu, SolvesWithAOrItsTransposeOrAdjoint) {
  using T = TypeParam;
  const Plain a = random_plain<T>(29, 29, 1);
  int turn = 0;
  for (const Grid& grid : all_grids()) {
    const Index tile = turn % 2 == 0 ? 2 : 8;
    Matrix<T> factors = a.as<T>({tile, grid});
    const Pivots pivots = lu(factors);
    for (const Op op : {Op::none, Op::transpose, Op::adjoint}) {
      const Plain b = random_plain<T>(29, ++turn % 2 == 0 ? 1 : 3, 2);
      Matrix<T> x = b.as<T>({tile, grid});
      lu_solve<T>({factors, op}, pivots, x);
      EXPECT_LE((a.under(op) * Plain(x) - b).norm(), 3 * detail::epsilon<T> * a.norm() * Plain(x).norm());
    }
  }
}

TEST(LuPivots, ComeFromAnyRankAndTiesGoToTheFirstRow) {
  constexpr Index n = 12;
  Plain shift(n, n);
  for (Index k = 0; k < n; ++k) shift((k + 1) % n, k) = k + 1.0;
  for (const Grid& grid : all_grids()) {
    Matrix<double> a = shift.as<double>({1, grid});
    const Pivots pivots = lu(a);
    EXPECT_THAT(pivots.rows, testing::ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 11));
    EXPECT_EQ(lu_determinant(a, pivots).sign, -1);
    EXPECT_NEAR(lu_determinant(a, pivots).log_magnitude, std::lgamma(n + 1), 1e-13);
    Matrix<double> tied = column({1, 0, -2, 2, -2}).as<double>({1, grid});
    EXPECT_THAT(lu(tied).rows, testing::ElementsAre(2));
  }
}

TEST(LuStorage, MayBeTheCallersArray) {
  std::vector<double> array{1, 4, 2, -9, 2, 4, 8, -9, 3, 8, 1, -9};
  auto a = Matrix<double>::wrap(runtime(), 3, 3, array.data(), 4, {2, {1, 1}});
  EXPECT_THAT(lu(a).rows, testing::ElementsAre(1, 2, 2));
  a.sync();
  const std::vector<double> expected{4, 0.5, 0.25, -9, 4, 6, 1.0 / 6, -9, 8, -3, 1.5, -9};
  EXPECT_TRUE(runtime().rank() != 0 || testing::Value(array, testing::Pointwise(testing::DoubleEq(), expected)));
}

TEST(LuPivots, NameTheFirstZero) {
  Matrix<double> a = Plain({{1, 2, 3, 2}, {2, 4, 7, 4}, {4, 8, 1, 8}, {1, 2, 5, 2}}).as<double>({3});
  Matrix<double> b(runtime(), 4, 1, {3});
  const Pivots pivots = lu(a);
  EXPECT_EQ(pivots.zero, 1);
  EXPECT_THAT([&] { lu_solve(a, pivots, b); }, throws("column 1"));
  EXPECT_THAT([&] { lu_solve(a, {{0, 1, 2}}, b); }, throws("as many pivots"));
  EXPECT_THAT([&] { lu_solve(a, {{0, 1, 2, 4}}, b); }, throws("from 3 to 3, not 4"));
}

}  // namespace
}  // namespace startile::test
