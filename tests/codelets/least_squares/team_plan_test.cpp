#include "codelets/least_squares/team_plan.hpp"

#include "tests/oracle.hpp"

namespace startile::test {
namespace {

TEST(TeamPlan, GivesEachRowOneMemberAndEachArrayItsOwnAlignedPlace) {
  for (const int rows : {1, 7, 128, 383}) {
    for (const int size : {4, 8, 16}) {
      for (int members = 1; members <= std::min(rows, 20); ++members) {
        const detail::TeamPlan plan{rows, 33, 5, size, members};
        int next = 0;
        for (int member = 0; member < members; ++member) {
          ASSERT_EQ(plan.first_row(member), next);
          ASSERT_LE(plan.rows_of(member), plan.most_rows());
          for (int k = 0; k < plan.rows_of(member); ++k) ASSERT_EQ(plan.holder(next++), member);
        }
        ASSERT_EQ(next, rows);
        ASSERT_GE(plan.box(1), detail::TeamPlan::box_vector + 33 * size);
        ASSERT_EQ(plan.box(1) % 16, 0);
        ASSERT_EQ(plan.row(0), 2 * plan.box(1));
        ASSERT_EQ(plan.row_elements() - plan.row(0), plan.most_rows() * 33 * size);
        ASSERT_EQ(plan.vector(0) - plan.row_elements(), plan.most_rows() * size);
        ASSERT_EQ(plan.bytes() - plan.vector(0), 5 * 33 * size);
      }
    }
  }
}

TEST(TeamPlan, TakesAsFewMembersAsFit) {
  const detail::TeamPlan wish{384, 384, 5, 4};
  EXPECT_EQ(wish.fitted(8, 227 << 10)->members, 8);
  EXPECT_FALSE(wish.fitted(8, 64 << 10));
  EXPECT_EQ(wish.fitted(40, 64 << 10)->members, 11);
  EXPECT_EQ((detail::TeamPlan{3, 5, 5, 4}.fitted(8, 64 << 10)->members), 3);
}

}  // namespace
}  // namespace startile::test
