#include "tests/oracle.hpp"
#include "tests/property.hpp"

namespace startile::test {
namespace {

template <class Pointer, class T>
std::vector<Pointer> pointers_to(std::vector<Matrix<T>>& matrices) {
  std::vector<Pointer> pointers(matrices.size());
  std::ranges::transform(matrices, pointers.begin(), [](Matrix<T>& matrix) { return &matrix; });
  return pointers;
}

TEST(Collectives, GiveTheBitsOfAPairwiseSumWhereverTheTermsLie) {
  check_property(20, [] {
    const int rows = draw(0, 9);
    const int cols = draw(1, 6);
    const auto anywhere = [&] {
      if (draw(0, 2) == 0) return Matrix<float>(runtime(), rows, cols, {draw(2, 9)});
      return Matrix<float>::on_rank(runtime(), draw(0, runtime().ranks() - 1), rows, cols, 3 * draw(0, 1));
    };
    std::vector<Matrix<float>> terms;
    std::vector<std::vector<float>> level;
    for (int count = draw(0, 9); count > 0; --count) {
      generate_random(terms.emplace_back(anywhere()), count);
      level.push_back(terms.back().gather());
    }
    level.resize(16, std::vector<float>(rows * cols));
    for (std::size_t step = 1; step < level.size(); step *= 2) {
      for (std::size_t k = 0; k < level.size(); k += 2 * step)
        std::ranges::transform(level[k], level[k + step], level[k].begin(), std::plus());
    }
    for (float& entry : level[0]) entry /= 4;

    Matrix<float> sum = anywhere();
    generate_random(sum, 99);
    reduce_scatter(0.25F, pointers_to<const Matrix<float>*>(terms), sum);
    allgather(sum, pointers_to<Matrix<float>*>(terms));
    RC_ASSERT(sum.gather() == level[0]);
    for (const Matrix<float>& copy : terms) RC_ASSERT(copy.gather() == level[0]);
  });
}

TEST(Collectives, SendEachRanksShareOnceHoweverManyTermsItHas) {
  const int ranks = runtime().ranks();
  std::vector<Matrix<double>> terms;
  terms.reserve(4 * ranks);
  for (int k = 0; k < 4 * ranks; ++k) terms.push_back(Matrix<double>::on_rank(runtime(), k / 4, 24, 2));
  Matrix<double> sum(runtime(), 24, 2, {2, {ranks, 1}});
  const Index before = runtime().bytes_sent();
  const Index once = (ranks - 1) * 48 * Index{sizeof(double)};
  reduce_scatter(1, pointers_to<const Matrix<double>*>(terms), sum);
  EXPECT_EQ(runtime().bytes_sent() - before, once);
  allgather(sum, pointers_to<Matrix<double>*>(terms));
  EXPECT_EQ(runtime().bytes_sent() - before, 2 * once);
}

TEST(Collectives, CheckTheirOperands) {
  Matrix<double> a(runtime(), 2, 3);
  Matrix<double> b(runtime(), 3, 2);
  EXPECT_THAT([&] { reduce_scatter(1, {&a}, b); }, throws("one shape, not 2x3 and 3x2"));
  EXPECT_THAT([&] { reduce_scatter(1, {&a}, a); }, throws("one of its inputs"));
  EXPECT_THAT([&] { allgather(a, {&b}); }, throws("one shape"));
  EXPECT_THAT([&] { allgather(a, {nullptr}); }, throws("null"));
}

}  // namespace
}  // namespace startile::test
