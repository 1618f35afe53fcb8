#include "tests/property.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

template <class T>
class SparseMultiply : public testing::Test {};
TYPED_TEST_SUITE(SparseMultiply, Scalars, );

TYPED_TEST(SparseMultiply, IsRightForAnyShapeAndLayoutTwiceOver) {
  using T = TypeParam;
  check_property(10, [] {
    const int rows = draw(0, 30);
    const bool hermitian = draw(0, 2) == 0;
    Plain dense = random_plain<T>(rows, hermitian || draw(0, 1) == 0 ? rows : draw(0, 30), 1);
    for (Number& entry : dense.entries) entry = std::abs(entry.real()) < 0.6 ? 0 : entry;
    const Entries entries = hermitian ? random_sparse<T>(rows, Shape::banded) : Entries(dense);
    const SparseMatrix<T> a = entries.as<T>(draw(0, 1) * draw(4, 30));
    const int cols = draw(0, 3);
    Matrix<T> y = Plain(rows, cols, NAN).as<T>({draw(4, 30)});
    for (const int seed : {2, 3}) {
      const Plain x = random_plain<T>(entries.cols, cols, seed);
      multiply(a, x.as<T>({draw(4, 30)}), y);
      RC_ASSERT((Plain(y) - entries * x).norm() <= 30 * detail::epsilon<T> * x.norm());
    }
  });
}

TEST(SparsePowers, ChainInPlaceOnTheMatrixsOwnVectors) {
  const Entries entries = random_sparse<double>(40, Shape::scattered);
  const SparseMatrix<double> a = entries.as<double>(9);
  Plain expected = random_plain<double>(40, 1, 1);
  Matrix<double> x = make_vector(a);
  Matrix<double> y = make_vector(a);
  copy(expected.as<double>(), x);
  for (int power = 0; power < 3; ++power, std::swap(x, y)) {
    multiply(a, x, y);
    expected = entries * expected;
    EXPECT_TRUE(is_near(Plain(y), expected, 1e-14));
  }
  EXPECT_EQ(x.tile_rows(), 5);
  EXPECT_THAT([&] { multiply(a, x, x); }, throws("one of its factors"));
  EXPECT_THAT([&] { multiply(a, Matrix<double>(runtime(), 39, 1), y); }, throws("40x40 by 39x1 into 40x1"));
}

}  // namespace
}  // namespace startile::test
