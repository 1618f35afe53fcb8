#include "tests/oracle.hpp"

namespace startile::test {
namespace {

using Complex = std::complex<double>;

/// With a spare entry after each row, all on rank 0.
struct RowMajorArray {
  explicit RowMajorArray(const Plain& from, Index rows, Index cols)
      : entries(rows * (cols + 1), 7), matrix(runtime(), rows, cols, entries.data(), cols + 1, {4, {1, 1}}) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; ++j) entries[i * (cols + 1) + j] = from(i, j);
    }
  }

  std::vector<Complex> entries;
  RowMajor<Complex> matrix;
};

TEST(RowMajorArrays, AreMultipliedInPlaceAndCopiedBothWays) {
  const Plain a = random_plain<Complex>(9, 6, 1);
  const Plain b = random_plain<Complex>(6, 5, 2);
  const Plain c0 = random_plain<Complex>(9, 5, 3);
  const RowMajorArray left(a, 9, 6);
  RowMajorArray c(c0, 9, 5);
  gemm(1, left.matrix, b.as<Complex>({3}), 0, c.matrix);
  c.matrix.sync();
  const Plain expected = a * b;
  for (Index k = 0; runtime().rank() == 0 && k < std::ssize(c.entries); ++k) {
    EXPECT_LT(std::abs(c.entries[k] - (k % 6 == 5 ? Complex(7) : Complex(expected(k / 6, k % 6)))), 1e-14);
  }

  copy(c0.as<Complex>({2}), c.matrix);
  Matrix<Complex> back(runtime(), 9, 5, {5});
  copy(c.matrix, back);
  EXPECT_EQ(back.gather(), c0.as<Complex>({2}).gather());
  Matrix<Complex> turned(runtime(), 5, 9, {3});
  copy(adjoint(back), turned);
  EXPECT_EQ(turned.gather(), c0.under(Op::adjoint).as<Complex>({2}).gather());
  EXPECT_THAT([&] { copy(adjoint(turned), c.matrix); }, throws<InputError>("complex adjoint"));
  EXPECT_THAT([&] { copy(transpose(back), back); }, throws<InputError>("one shape"));
}

}  // namespace
}  // namespace startile::test
