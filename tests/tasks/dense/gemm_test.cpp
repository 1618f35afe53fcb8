#include <sys/mman.h>
#include <unistd.h>

#include "tasks/dense/gemm_plan.hpp"
#include "tests/oracle.hpp"
#include "tests/property.hpp"

namespace startile::test {
namespace {

constexpr std::array algorithms{GemmAlgorithm::automatic, GemmAlgorithm::stationary_c, GemmAlgorithm::stationary_a,
                                GemmAlgorithm::stationary_b};

template <class T>
class GemmTest : public testing::Test {};
TYPED_TEST_SUITE(GemmTest, Scalars, );

TYPED_TEST(GemmTest, MatchesPlainLoopsOnAnyShapeTileAndGrid) {
  using T = TypeParam;
  check_property(60, [] {
    const int m = draw(0, 24);
    const int n = draw(0, 24);
    const int k = draw(0, 24);
    const int tile = draw(3, 26);
    const auto op_a = static_cast<Op>(draw(0, 2));
    const auto op_b = static_cast<Op>(draw(0, 2));
    const std::array factors{T(0), T(1), detail::from_parts<T>(-1.5, 0.5), T(2)};
    const T alpha = factors.at(draw(0, 3));
    const T beta = factors.at(draw(0, 3));
    const bool tiles_match = draw(0, 3) > 0;
    const auto layout = [&] {
      return Layout{tiles_match ? tile : draw(4, 26),
                    all_grids().at(draw(0, static_cast<int>(all_grids().size()) - 1))};
    };
    const Plain a = random_plain<T>(m, k, 1);
    const Plain b = random_plain<T>(k, n, 2);
    const Plain c0 = random_plain<T>(m, n, 3);
    const Matrix<T> left = a.under(op_a).as<T>(layout());
    const Matrix<T> right = b.under(op_b).as<T>(layout());
    const Matrix<T> added = c0.as<T>(layout());
    Matrix<T> c = c0.as<T>(layout());

    gemm(alpha, {left, op_a}, {right, op_b}, beta, c, algorithms.at(draw(0, 3)));

    const Plain expected = Number(alpha) * a * b + Number(beta) * c0;
    RC_ASSERT((Plain(c) - expected).norm() <= 10 * detail::epsilon<T> * (a.norm() * b.norm() + c0.norm()));
    RC_ASSERT(check_product<T>(alpha, {left, op_a}, {right, op_b}, beta, &added, c).passed());
  });
}

TYPED_TEST(GemmTest, NeverReadsTheResultWhenBetaIsZero) {
  using T = TypeParam;
  for (const Index cols : {1, 9}) {
    const Plain a = random_plain<T>(7, 11, 1);
    const Plain b = random_plain<T>(11, cols, 2);
    for (const GemmAlgorithm algorithm : algorithms) {
      Matrix<T> c = Plain(7, cols, NAN).as<T>({4});
      gemm(2, a.as<T>({4}), b.as<T>({4}), 0, c, algorithm);
      EXPECT_TRUE(is_near(Plain(c), 2.0 * a * b, 10 * detail::epsilon<T>));
    }
  }
}

TYPED_TEST(GemmTest, ScalesTheResultWhenThereIsNothingToSum) {
  using T = TypeParam;
  Matrix<T> c = Plain(2, 2, 1).as<T>();
  gemm(1, Matrix<T>(runtime(), 2, 0), Matrix<T>(runtime(), 0, 2), 3, c);
  EXPECT_EQ(c.gather(), std::vector<T>(4, 3));
}

TYPED_TEST(GemmTest, ChainsProductsWithoutWaiting) {
  using T = TypeParam;
  const Plain a = 0.3 * random_plain<T>(10, 10, 1);
  const Matrix<T> factor = a.as<T>({3});
  Matrix<T> x = a.as<T>({3});
  Matrix<T> y(runtime(), 10, 10, {3});
  gemm(1, x, adjoint(x), 0, y);
  gemm(1, y, factor, 0, x);
  gemm(1, factor, x, 0, y);
  EXPECT_TRUE(is_near(Plain(y), a * a * a.under(Op::adjoint) * a, 50 * detail::epsilon<T>));
}

TEST(Gemm, TakesOneMatrixAsBothFactors) {
  const Plain a = random_plain<double>(20, 20, 1);
  for (const Grid& grid : all_grids()) {
    const Matrix<double> x = a.as<double>({3, grid});
    Matrix<double> y(runtime(), 20, 20, {3, grid});
    for (const auto& [left, right] :
         {std::pair{Op::none, Op::adjoint}, {Op::adjoint, Op::none}, {Op::none, Op::none}}) {
      for (const GemmAlgorithm algorithm : {GemmAlgorithm::stationary_c, GemmAlgorithm::strassen}) {
        gemm(1, View<double>(x, left), View<double>(x, right), 0, y, algorithm);
        EXPECT_TRUE(is_near(Plain(y), a.under(left) * a.under(right), 1e-13));
      }
    }
  }
}

TYPED_TEST(GemmTest, TheCheckSeesOneWrongEntry) {
  using T = TypeParam;
  const Plain a = random_plain<T>(60, 50, 1);
  const Plain b = random_plain<T>(50, 40, 2);
  for (const double error : {1e4 * detail::epsilon<T>, HUGE_VAL, std::nan("")}) {
    Plain c = a * b;
    c(59, 17) += error;
    EXPECT_FALSE(check_product<T>(1, a.as<T>({16}), b.as<T>({16}), 0, nullptr, c.as<T>({16})).passed()) << error;
  }
}

TEST(Gemm, RanksWithoutTilesTakePart) {
  const Plain a{{1, 2}, {3, 4}};
  Matrix<double> c(runtime(), 2, 2, {64});
  gemm(1, a.as<double>({64}), a.as<double>({64}), 0, c);
  EXPECT_EQ(c.gather(), (std::vector<double>{7, 15, 10, 22}));
}

TEST(Gemm, RunsMoreTasksThanTheWindowHolds) {
  const Plain a = random_plain<double>(44, 44, 1);
  for (const GemmAlgorithm algorithm : {GemmAlgorithm::stationary_c, GemmAlgorithm::stationary_a}) {
    Matrix<double> c(runtime(), 44, 44, {2});
    gemm(1, a.as<double>({2}), a.as<double>({2}), 0, c, algorithm);
    EXPECT_TRUE(is_near(Plain(c), a * a, 1e-14));
  }
}

TEST(Gemm, ReadsNothingBeyondAComplexColumn) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Number* end = static_cast<Number*>(pages) + page / sizeof(Number);
  ASSERT_EQ(mprotect(end, page, PROT_NONE), 0);
  std::fill(end - 5, end, 1);
  const Layout layout{8, {1, 1}};
  for (Index rows = 1; rows <= 8; ++rows) {
    const auto x = Matrix<Number>::wrap(runtime(), 5, 1, end - 5, 5, layout);
    const Matrix<Number> a = Plain(rows, 5, 2).as<Number>(layout);
    Matrix<Number> y(runtime(), rows, 1, layout);
    gemm(1, a, x, 0, y);
    EXPECT_EQ(y.at(rows - 1, 0), Number(10));
  }
  munmap(pages, 2 * page);
}

TEST(Gemm, ReachesEntriesBeyondTwoToThe31) {
  constexpr Index n = 46341;
  if (runtime().ranks() != 2) GTEST_SKIP() << "once is enough for 8 GiB";
  std::optional<Matrix<float>> c;
  try {
    c.emplace(runtime(), n, n);
  } catch (const SystemError& error) {
    GTEST_SKIP() << error.what();
  }
  Matrix<float> u(runtime(), n, 1);
  u.fill([](Index i, Index /*j*/) { return static_cast<float>(i % 1000); });
  gemm(1, u, transpose(u), 0, *c);
  EXPECT_EQ(c->at(n - 1, n - 1), 340.0F * 340.0F);
  EXPECT_EQ(c->at(1002, n - 1), 2.0F * 340.0F);
}

TEST(Gemm, RefusesOperandsThatDoNotFit) {
  Matrix<double> square(runtime(), 4, 4, {2});
  const Matrix<double> other(runtime(), 4, 4, {2});
  EXPECT_THAT([&] { gemm(1, other, Matrix<double>(runtime(), 3, 4, {2}), 0, square); }, throws("4x4 by 3x4"));
  EXPECT_THAT([&] { gemm(1, other, square, 0, square); }, throws("one of its factors"));
}

TEST(Gemm, KeepsTheLargeFactorInPlaceForANarrowResult) {
  const auto choice = [](Index m, Index n, Index k) {
    return detail::choose_algorithm(detail::Axis(m, 1000), detail::Axis(n, 1000), detail::Axis(k, 1000));
  };
  EXPECT_EQ(choice(8000, 8000, 8000), GemmAlgorithm::stationary_c);
  EXPECT_EQ(choice(8000, 16, 8000), GemmAlgorithm::stationary_a);
  EXPECT_EQ(choice(16, 8000, 8000), GemmAlgorithm::stationary_b);
  EXPECT_EQ(choice(8000, 16, 16), GemmAlgorithm::stationary_c);
}

}  // namespace
}  // namespace startile::test
