#include "config/starpu/time_slice.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <thread>

#include "config/mpi/communicator.hpp"
#include "config/starpu/core_sharing.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

using detail::time_slice;
using std::chrono::microseconds;

/// By its version, since the code under test may be what is wrong.
bool kernel_has_slices() {
  std::pair<int, int> version;
  char dot = 0;
  std::ifstream("/proc/sys/kernel/osrelease") >> version.first >> dot >> version.second;
  return version >= std::pair{6, 12};
}

/// This process's threads of that name.
std::vector<pid_t> threads_named(const std::string& wanted) {
  std::vector<pid_t> found;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::getline(std::ifstream(thread.path() / "comm"), name);
    if (name == wanted) found.push_back(std::stoi(thread.path().filename()));
  }
  return found;
}

TEST(TimeSlice, ChangesNothingElseAndNoOtherThread) {
  if (!kernel_has_slices()) GTEST_SKIP() << "before Linux 6.12, a thread cannot choose its slice";
  const auto usual = time_slice(0);
  std::thread([] {
    ASSERT_EQ(setpriority(PRIO_PROCESS, gettid(), 19), 0);
    detail::ask_for_time_slice(microseconds(300));
    EXPECT_EQ(time_slice(0), microseconds(300));
    EXPECT_EQ(getpriority(PRIO_PROCESS, gettid()), 19);
  }).join();
  EXPECT_EQ(time_slice(0), usual);
}

TEST(TimeSlice, IsShortForTheProgressThread) {
  if (!kernel_has_slices()) GTEST_SKIP() << "before Linux 6.12, a thread cannot choose its slice";
  if (runtime().ranks() == 1) GTEST_SKIP() << "one rank awaits no message";
  if (!detail::CoreSharing::can_pace_mpi()) GTEST_SKIP() << "this MPI cannot be paced";
  const Matrix<double> factor = random_plain<double>(9, 9, 1).as<double>({2});
  Matrix<double> square(runtime(), 9, 9, {2});
  const std::vector<pid_t> progress = threads_named("MPI");
  ASSERT_EQ(progress.size(), 1);
  const microseconds expected(100);
  const detail::Communicator world;
  const auto some_rank_lacks_it = [&] { return world.any(time_slice(progress[0]) != expected); };
  // The thread asks when it first has to wait, and a rank may find all the messages of a product already there.
  for (int product = 0; product < 200 && some_rank_lacks_it(); ++product) {
    gemm(1, factor, factor, 0, square);
    runtime().wait();
  }
  EXPECT_EQ(time_slice(progress[0]), expected);
}

}  // namespace
}  // namespace startile::test
