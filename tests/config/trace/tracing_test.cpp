#include <gmock/gmock.h>

#include "data/trace/conversion_reader.hpp"
#include "data/trace/converter.hpp"
#include "data/trace/load.hpp"
#include "startile/startile.hpp"
#include "tasks/submit/submit.hpp"
#include "tests/session.hpp"

namespace startile::test {
namespace {

/// Submits one task for each of the tiles, or a loop of them.
void touch_tiles(const Runtime& on, const char* name, Index tiles, bool in_one_task) {
  Matrix<double> a(on, tiles, 1, {.tile = 1});
  const auto touch = [&] {
    a.tiles().for_each_local([&](Index i, Index j) {
      detail::submit_on_host<Out<double>>(
          name, [](Out<double> tile) { *tile.data = 1; }, a.tiles()(i, j));
    });
  };
  if (!in_one_task) return touch();
  const std::atomic<bool> ended = false;
  const detail::TaskLoop loop(*on.context(), name, Device::cpu, touch);
  loop.submit(1, ended);
  a.tiles().context().wait();
}

TEST(Tracing, RecordsEachRuntimeOnItsOwn) {
  stop_runtime();
  const Folder folder;
  const detail::Communicator world;
  touch_tiles(Runtime({.cpu_workers = 1, .trace = folder / "first"}), "touch", 9, false);
  touch_tiles(Runtime({.cpu_workers = 1, .trace = folder / "second"}), "touch", 5, false);
  world.barrier();
  world.together([&] {
    if (world.rank() != 0) return;
    for (const auto& [name, tiles] : {std::pair{"first", 9}, std::pair{"second", 5}}) {
      const detail::Trace trace = detail::load_trace(folder / name).trace;
      EXPECT_EQ(trace.ranks, world.size());
      EXPECT_EQ(std::ssize(trace.tasks), tiles);
      EXPECT_THAT(trace.codelets, testing::ElementsAre("touch"));
    }
  });
  EXPECT_FALSE(detail::Tracing::is_on());
  EXPECT_FALSE(detail::environment("STARPU_FXT_TRACE"));
}

TEST(Tracing, ConvertsATaskWithAsManyTilesAsItAllows) {
  if (detail::Communicator().size() > 1) GTEST_SKIP() << "a loop is one rank's";
  stop_runtime();
  const Folder folder;
  touch_tiles(Runtime({.cpu_workers = 1, .trace = folder / "run"}), "wide", detail::Tracing::most_tiles, true);
  detail::convert_recording(detail::find_recording(folder / "run").value_or(detail::Recording()), folder / "run");
  EXPECT_EQ(detail::read_conversion(folder / "run").tasks.size(), 1U);
}

TEST(Tracing, RefusesPartOfTheWorld) {
  if (detail::Communicator().size() == 1) GTEST_SKIP() << "one rank is the whole world";
  stop_runtime();
  const Folder folder;
  const Settings alone{.communicator = MPI_COMM_SELF, .trace = folder / "run"};
  EXPECT_THAT([&] { const Runtime own(alone); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("MPI_COMM_WORLD")));
}

}  // namespace
}  // namespace startile::test
