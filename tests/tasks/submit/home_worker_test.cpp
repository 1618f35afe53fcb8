#include <set>
#include <thread>

#include "tasks/submit/submit.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

TEST(HomeWorkers, WriteTheirOwnBlocksFromZeros) {
  const std::shared_ptr<detail::Context>& context = runtime().context();
  bool had_homes = true;
  detail::Tiles<double> blocks(context, {detail::Axis(2), detail::Axis(), detail::one_per_rank().owner, {}, true});
  std::array<std::set<std::thread::id>, 2> writers;
  for (int turn = 0; turn < 400; ++turn) {
    const auto count = [&seen = writers.at(turn % 2)](InOut<double> x) {
      seen.insert(std::this_thread::get_id());
      *x += 1;
    };
    had_homes = had_homes && context->home_worker(0);
    detail::submit_on_host<InOut<double>>("count", count, blocks(turn % 2));
    had_homes = had_homes && context->home_worker(0);
  }
  runtime().wait();
  EXPECT_EQ(blocks(0).value() + blocks(1).value(), 400);
  if (!had_homes) GTEST_SKIP() << "the rest needs two CPU workers with free cores, under the default scheduler";
  EXPECT_THAT(writers, testing::Each(testing::SizeIs(1)));
  EXPECT_NE(writers[0], writers[1]);
}

}  // namespace
}  // namespace startile::test
