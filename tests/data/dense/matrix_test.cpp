#include "data/tiling.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

template <class T>
class MatrixTest : public testing::Test {};
TYPED_TEST_SUITE(MatrixTest, Scalars, );

TYPED_TEST(MatrixTest, StartsAsZerosAndKeepsWhatItIsGiven) {
  using T = TypeParam;
  const Plain values = random_plain<T>(11, 7, 1);
  for (const Grid& grid : all_grids()) {
    EXPECT_EQ(Matrix<T>(runtime(), 5, 4, {3, grid}).gather(), std::vector<T>(20));
    const Matrix<T> a = values.as<T>({3, grid});
    EXPECT_EQ(Plain(a).entries, values.entries);
    EXPECT_EQ(Number(a.at(10, 4)), values(10, 4));
  }
}

/// The global indices that one place of a grid owns, in order.
std::vector<Index> owned(Index size, Index tile, int places, int place) {
  std::vector<Index> indices;
  for (Index i = 0; i < size; ++i) {
    if (i / tile % places == place) indices.push_back(i);
  }
  return indices;
}

TYPED_TEST(MatrixTest, WorksInPlaceOnABlockCyclicArray) {
  using T = TypeParam;
  const Plain a = random_plain<T>(10, 7, 1);
  const Plain b = random_plain<T>(7, 7, 2);
  for (const Grid& grid : all_grids()) {
    const Layout layout{3, grid};
    const std::vector<Index> rows = owned(10, 3, grid.rows, runtime().rank() / grid.cols);
    const std::vector<Index> cols = owned(7, 3, grid.cols, runtime().rank() % grid.cols);
    const Index ld = std::ssize(rows) + 2;
    const T padding = 99;
    std::vector<T> local(ld * cols.size(), padding);
    const auto for_each_own = [&](auto visit) {
      for (std::size_t j = 0; j < cols.size(); ++j) {
        for (std::size_t i = 0; i < rows.size(); ++i) visit(local[i + j * ld], rows[i], cols[j]);
      }
    };
    Matrix<T> wrapped = Matrix<T>::wrap(runtime(), 10, 7, local.data(), ld, layout);
    Matrix<T> product(runtime(), 10, 7, layout);
    for (const double factor : {1.0, 2.0}) {  // the second round sees the caller's changes
      wrapped.sync();
      for_each_own([&](T& entry, Index i, Index j) { entry = detail::scalar_cast<T>(factor * a(i, j)); });
      gemm(1, wrapped, b.as<T>(layout), 0, product);
      EXPECT_TRUE(is_near(Plain(product), factor * a * b, 20 * detail::epsilon<T>));
    }
    gemm(1, a.as<T>(layout), b.as<T>(layout), 0, wrapped);
    wrapped.sync();
    const Plain expected = a * b;
    for_each_own([&](T& entry, Index i, Index j) { EXPECT_LT(std::abs(Number(entry) - expected(i, j)), 1e-5); });
    EXPECT_EQ(std::count(local.begin(), local.end(), padding), 2 * cols.size());
  }
}

TEST(Matrix, RefusesWhatCannotWork) {
  using M = Matrix<double>;
  double entry = 0;
  EXPECT_THAT([] { M(runtime(), -1, 2); }, throws("-1x2"));
  EXPECT_THAT([] { M(runtime(), 2, 2, {0}); }, throws("at least 1"));
  EXPECT_THAT([] { M(runtime(), 2, 2, {1, {5, 1}}); }, throws("5x1 grid"));
  EXPECT_THAT([] { M(runtime(), 20000, 20000, {20000}); }, throws("2 GiB"));
  EXPECT_THAT([] { M(runtime(), 10'000'000, 10'000'000); }, throws<SystemError>("TiB"));
  EXPECT_THAT([&] { M::wrap(runtime(), 4, 4, &entry, 3); }, throws("leading dimension"));
  EXPECT_THAT([] { M::wrap(runtime(), 4, 4, nullptr, 4); }, throws("no array"));
  EXPECT_THAT([] { return M(runtime(), 2, 2).at(2, 0); }, throws("no entry"));
}

TEST(Tiling, SharesAddUpToTheMatrix) {
  for (const Index size : {0, 1, 12, 13, 100}) {
    for (int place = 0; place < 3; ++place) {
      EXPECT_EQ(detail::local_shape(size, 1, {4, {3, 1}}, place).rows, owned(size, 4, 3, place).size());
    }
  }
}

}  // namespace
}  // namespace startile::test
