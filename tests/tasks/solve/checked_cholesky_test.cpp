#include "tests/oracle.hpp"

namespace startile::test {
namespace {

template <class T>
class CheckedCholesky : public testing::Test {};
TYPED_TEST_SUITE(CheckedCholesky, Scalars, );

TYPED_TEST(CheckedCholesky, FactorsAMatrixAndSolvesFromAFile) {
  using T = TypeParam;
  Matrix<T> a(runtime(), 30, 30, {11});
  generate_spd(a);
  const Plain given(a);
  const CholeskyResult<T> factor = checked_cholesky(runtime(), source_of(a), {.layout = {8}, .check = true});
  ASSERT_TRUE(factor.matrix && factor.check && factor.check->passed());
  EXPECT_TRUE(
      is_near(Plain(*factor.matrix) * Plain(*factor.matrix).under(Op::adjoint), given, 50 * detail::epsilon<T>));

  const Folder folder;
  save(a, folder / "a.npy");
  const Matrix<T> b = random_plain<T>(30, 2, 1).template as<T>({7});
  const CholeskyResult<T> solution =
      checked_cholesky(runtime(), source_of<T>(runtime(), folder / "a.npy"), source_of(b), {.layout = {8}});
  ASSERT_TRUE(solution.matrix);
  EXPECT_TRUE(is_near(given * Plain(*solution.matrix), Plain(b), 500 * detail::epsilon<T>));
  EXPECT_LT(solution.relative_residual.value(), 500 * detail::epsilon<T>);
}

TEST(CheckedCholeskyEndings, NameWhatIsWrongWithA) {
  const auto factor = [](const Plain& entries) {
    const Matrix<double> a = entries.as<double>();
    return checked_cholesky(runtime(), source_of(a));
  };
  EXPECT_EQ(factor({{2, 1}, {0, 2}}).status, Status::not_symmetric);
  const CholeskyResult<double> indefinite = factor({{1, 2}, {2, 1}});
  EXPECT_EQ(indefinite.status, Status::not_positive_definite);
  EXPECT_TRUE(indefinite.pivot == 1 && !indefinite.matrix);
  EXPECT_THAT([&] { factor(Plain(2, 3)); }, throws<InputError>("square"));
}

}  // namespace
}  // namespace startile::test
