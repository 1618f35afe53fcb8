#include <set>
#include <thread>

#include "tasks/submit/submit.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

TEST(HomeWorkers, WriteTheirOwnBlocksFromZeros) {
  const std::shared_ptr<detail::Context>& context = runtime().context();
  if (!context->home_worker(0)) GTEST_SKIP() << "this needs two CPU workers under the default scheduler";
  detail::Tiles<double> blocks(context, {detail::Axis(2), detail::Axis(), detail::one_per_rank().owner, {}, true});
  std::array<std::set<std::thread::id>, 2> writers;
  for (int turn = 0; turn < 400; ++turn) {
    const auto count = [&seen = writers.at(turn % 2)](InOut<double> x) {
      seen.insert(std::this_thread::get_id());
      *x += 1;
    };
    detail::submit_on_host<InOut<double>>("count", count, blocks(turn % 2));
  }
  runtime().wait();
  EXPECT_EQ(blocks(0).value() + blocks(1).value(), 400);
  EXPECT_THAT(writers, testing::Each(testing::SizeIs(1)));
  EXPECT_NE(writers[0], writers[1]);
}

}  // namespace
}  // namespace startile::test
