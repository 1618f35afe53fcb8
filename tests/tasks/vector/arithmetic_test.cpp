#include "tests/oracle.hpp"
#include "tests/property.hpp"

namespace startile::test {
namespace {

Layout drawn_layout() { return {draw(3, 24), all_grids().at(draw(0, static_cast<int>(all_grids().size()) - 1))}; }

template <class T>
class Arithmetic : public testing::Test {};
TYPED_TEST_SUITE(Arithmetic, Scalars, );

TYPED_TEST(Arithmetic, MatchesPlainLoopsOnAnyTwoLayouts) {
  using T = TypeParam;
  check_property(12, [] {
    const int rows = draw(0, 20);
    const int cols = draw(0, 1) == 0 ? 1 : draw(0, 5);
    const Plain u = random_plain<T>(rows, cols, 1);
    const Plain v = random_plain<T>(rows, cols, 2);
    const Layout layout = drawn_layout();
    const Matrix<T> x = u.as<T>(layout);
    Matrix<T> y = v.as<T>(draw(0, 1) == 0 ? layout : drawn_layout());
    const double rounding = 4 * detail::epsilon<T>;

    Number sum = 0;
    for (std::size_t k = 0; k < u.entries.size(); ++k) sum += std::conj(u.entries[k]) * v.entries[k];
    RC_ASSERT(std::abs(Number(dot(x, y)) - sum) <= rounding * u.norm() * v.norm());
    RC_ASSERT(std::abs(norm(x) - u.norm()) <= rounding * u.norm());

    const T alpha = detail::from_parts<T>(-1.5, 0.5);
    axpy(alpha, x, y);
    axpy(1, y, y);
    RC_ASSERT((Plain(y) - 2.0 * (v + Number(alpha) * u)).norm() <= 4 * rounding * (u.norm() + v.norm()));
    copy(x, y);
    RC_ASSERT(Plain(y).entries == u.entries);
  });
}

TYPED_TEST(Arithmetic, GivesTheSameBitsOnAnyGrid) {
  using T = TypeParam;
  const Plain u = random_plain<T>(50, 1, 1);
  const Plain v = random_plain<T>(50, 1, 2);
  const Layout alone{7, {1, 1}};
  for (const Grid& grid : all_grids()) {
    EXPECT_EQ(dot(u.as<T>({7, grid}), v.as<T>({9, grid})), dot(u.as<T>(alone), v.as<T>(alone)));
    EXPECT_EQ(norm(u.as<T>({7, grid})), norm(u.as<T>(alone)));
  }
}

TEST(ArithmeticLimits, NoSquareOverflowsAndShapesMustMatch) {
  for (const double size : {1e-200, 1e200}) EXPECT_DOUBLE_EQ(norm(Plain(8, 2, size).as<double>({3})), 4 * size);
  Matrix<float> x(runtime(), 3, 1);
  Matrix<float> y(runtime(), 1, 3);
  EXPECT_THAT([&] { dot(x, y); }, throws("dot needs two matrices of one shape, not 3x1 and 1x3"));
  EXPECT_THAT([&] { axpy(1, x, y); }, throws("axpy needs"));
  EXPECT_THAT([&] { copy(x, y); }, throws("copy needs"));
}

}  // namespace
}  // namespace startile::test
