#include <thread>

#include "config/cgroup.hpp"
#include "config/message.hpp"
#include "config/runtime/blas.hpp"
#include "config/runtime/context.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

using detail::Share;
using detail::share_of;

TEST(Placement, SplitsDevicesWithoutGapOrOverlap) {
  EXPECT_EQ(share_of(8, 3, 0), (Share{0, 2, true}));
  EXPECT_EQ(share_of(8, 3, 1), (Share{2, 3, true}));
  EXPECT_EQ(share_of(8, 3, 2), (Share{5, 3, true}));
  EXPECT_EQ(share_of(2, 3, 2), (Share{0, 1, false}));
  EXPECT_EQ(share_of(0, 3, 2).count, 0);
}

TEST(Cgroup, TakesTheTightestLimitAboveTheProcess) {
  const Folder folder;
  folder.write("root/job/memory.max", "1000\n");
  folder.write("root/job/memory.stat", "file 500\nanon 100\n");
  folder.write("root/job/cpu.max", "150000 100000\n");
  folder.write("root/job/step/memory.max", "max\n");
  folder.write("root/job/step/cpu.max", "max 100000\n");
  const detail::CgroupFiles files{folder.write("membership", "0::/job/step\n"), folder / "root"};
  EXPECT_EQ(detail::cgroup_free_memory(files), 900);
  EXPECT_EQ(detail::cgroup_cpu_quota(files), 1.5);
}

TEST(Cgroup, ReadsVersionOne) {
  const Folder folder;
  folder.write("root/memory/job/memory.limit_in_bytes", "4096\n");
  folder.write("root/cpu/job/cpu.cfs_quota_us", "-1\n");
  folder.write("root/cpu/job/cpu.cfs_period_us", "100000\n");
  const detail::CgroupFiles files{folder.write("membership", "3:cpu,cpuacct:/job\n2:memory:/job\n"), folder / "root"};
  EXPECT_EQ(detail::cgroup_free_memory(files), 4096);
  EXPECT_EQ(detail::cgroup_cpu_quota(files), std::nullopt);
}

TEST(Blas, WarnsOnlyWhereTheCpuCouldDoBetter) {
  using detail::VectorUnit;
  EXPECT_THAT(detail::blas_kernel_warning("Prescott", VectorUnit::avx512),
              testing::Optional(testing::HasSubstr("OPENBLAS_CORETYPE=SkylakeX")));
  EXPECT_FALSE(detail::blas_kernel_warning("Prescott", VectorUnit::other));
  EXPECT_FALSE(detail::blas_kernel_warning("Zen", VectorUnit::avx2));
}

TEST(Blas, AdmitsAsManyCallersAsItHasBuffersFor) {
  EXPECT_EQ(detail::most_blas_callers("OpenBLAS 0.3.21 DYNAMIC_ARCH Zen MAX_THREADS=64", 2), 126);
  EXPECT_EQ(detail::most_blas_callers("OpenBLAS 0.3.21 DYNAMIC_ARCH Zen MAX_THREADS=64", 192), 64);
  EXPECT_EQ(detail::most_blas_callers("OpenBLAS 0.3.21 Zen SINGLE_THREADED", 1), 49);
}

TEST(Communicator, OneRanksErrorReachesAll) {
  const detail::Communicator world;
  const auto last_rank_fails = [&] {
    world.together([&] {
      if (world.rank() == world.size() - 1) detail::fail("the disk is full");
    });
  };
  EXPECT_THAT(last_rank_fails, throws<SystemError>("the disk is full"));
}

TEST(Window, ThrottleWaitsForTheResumeLevel) {
  detail::Window window;
  window.enter(10);
  window.throttle(10, 0);
  std::atomic<int> left = 0;
  std::thread worker([&] {
    for (int k = 0; k < 7; ++k) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      ++left;
      window.leave(1);
    }
  });
  window.throttle(3, 3);
  EXPECT_EQ(left, 7);
  worker.join();
}

TEST(Runtime, OnlyOneAtATime) {
  runtime();
  EXPECT_THAT([] { const Runtime second; }, throws("only one Runtime"));
}

void throw_in_a_task(const NoArguments& /*none*/, Out<double> /*tile*/) { throw std::runtime_error("no licence"); }

TEST(Runtime, ClosesOnceItsMatricesAreGoneAndThrowsWhatIsLeft) {
  stop_runtime();
  Runtime own;
  {
    Matrix<double> x(own, 1, 1);
    EXPECT_THAT([&] { own.close(); }, throws("while one of its matrices"));
    Codelet("test_closing", throw_in_a_task).submit({}, x.tile(0));
  }
  EXPECT_THAT([&] { own.close(); }, throws<SystemError>("no licence"));
  EXPECT_THAT([&] { own.wait(); }, throws("has been closed"));
  Runtime().close();
}

TEST(Runtime, ListsSchedulersForAnUnknownOne) {
  stop_runtime();
  EXPECT_THAT([] { const Runtime misspelt({.scheduler = "dmad"}); }, throws("dmda"));
}

TEST(Runtime, WorksOnTheCallersCommunicator) {
  stop_runtime();
  const detail::Communicator world;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world.rank() % 2, 0, &half);
  {
    const Runtime own({.communicator = half, .cpu_workers = 1});
    EXPECT_EQ(own.ranks(), (world.size() + 1 - world.rank() % 2) / 2);
    const Plain a = random_plain<double>(9, 9, world.rank() % 2);
    const Matrix<double> factor = a.as<double>({2}, own);
    Matrix<double> square(own, 9, 9, {2});
    gemm(1, factor, factor, 0, square);
    EXPECT_TRUE(is_near(Plain(square), a * a, 1e-14));
  }
  MPI_Comm_free(&half);
}

}  // namespace
}  // namespace startile::test
