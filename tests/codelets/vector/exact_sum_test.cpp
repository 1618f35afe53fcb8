#include "codelets/vector/exact_sum.hpp"

#include <algorithm>
#include <cfloat>

#include "tests/oracle.hpp"

namespace startile::test {
namespace {

double exact_sum(const std::vector<double>& terms) {
  detail::ExactSum sum;
  for (const double term : terms) sum.add(term);
  return sum.value();
}

TEST(ExactSum, LosesNothingToCancellation) {
  EXPECT_EQ(exact_sum({}), 0);
  EXPECT_EQ(exact_sum({1e300, 1e-300, -1e300}), 1e-300);
  EXPECT_EQ(exact_sum({DBL_MAX, DBL_MAX, -DBL_MAX}), DBL_MAX);
  EXPECT_EQ(exact_sum({1, -DBL_TRUE_MIN, -1}), -DBL_TRUE_MIN);
  EXPECT_EQ(exact_sum({0.1, -0.1}), 0);
}

TEST(ExactSum, KeepsInfinityAndNan) {
  EXPECT_EQ(exact_sum({DBL_MAX, DBL_MAX}), HUGE_VAL);
  EXPECT_EQ(exact_sum({1, -HUGE_VAL}), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(exact_sum({HUGE_VAL, -HUGE_VAL})));
  EXPECT_TRUE(std::isnan(exact_sum({1, NAN})));
}

TEST(ExactSum, IsTheSameInAnyOrderAndGrouping) {
  std::mt19937_64 random(runtime().ranks());
  std::vector<double> terms;
  long double wide = 0;
  for (int k = 0; k < 1000; ++k) {
    const double fraction = std::uniform_real_distribution(-1.0, 1.0)(random);
    const double anywhere = std::ldexp(fraction, static_cast<int>(random() % 2090) - 1070);
    EXPECT_EQ(exact_sum({anywhere}), anywhere);
    wide += terms.emplace_back(std::ldexp(fraction, k % 60));
  }
  const double expected = exact_sum(terms);
  EXPECT_DOUBLE_EQ(expected, static_cast<double>(wide));
  std::shuffle(terms.begin(), terms.end(), random);
  std::array<detail::ExactSum, 2> groups;
  for (const double term : terms) groups.at(random() % 2).add(term);
  groups[1].add(groups[0]);
  EXPECT_EQ(groups[1].value(), expected);
}

}  // namespace
}  // namespace startile::test
