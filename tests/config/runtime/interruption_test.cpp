#include <sys/resource.h>

#include <chrono>
#include <thread>

#include "config/cgroup.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

long voluntary_switches() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

TEST(Pause, LetsTheWorkersSleepUntilItEnds) {
  const Plain a = random_plain<double>(20, 20, 1);
  runtime().pause();
  // A worker that looks for tasks sleeps and wakes some hundred times in each of these rounds.
  long least = LONG_MAX;
  for (int round = 0; round < 20 && least > 5; ++round) {
    const long before = voluntary_switches();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    least = std::min(least, voluntary_switches() - before);
  }
  runtime().resume();
  EXPECT_LE(least, 5);
  Matrix<double> c(runtime(), 20, 20, {8});
  gemm(1, a.as<double>({8}), a.as<double>({8}), 0, c);
  EXPECT_TRUE(is_near(Plain(c), a * a, 1e-14));
}

TEST(Pause, HasTheFreeMemoryMeasuredAnew) {
  const auto make = [] { const Matrix<float> large(runtime(), 10'000, 10'000); };
  make();
  rlimit before{};
  getrlimit(RLIMIT_DATA, &before);
  runtime().pause();
  const auto used = static_cast<rlim_t>(detail::read_field("/proc/self/status", "VmData:").value() * 1024);
  const rlimit tight{used + (rlim_t{300} << 20U), before.rlim_max};
  setrlimit(RLIMIT_DATA, &tight);
  runtime().resume();
  EXPECT_THAT(make, throws<SystemError>("not enough memory"));
  runtime().pause();
  setrlimit(RLIMIT_DATA, &before);
  runtime().resume();
  make();
}

TEST(Pause, DoesNotKeepARuntimeFromEnding) {
  stop_runtime();
  for (const bool closes : {false, true}) {
    Runtime own;
    own.pause();
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    if (closes) own.close();
  }
  EXPECT_EQ(Matrix<double>(runtime(), 1, 1).at(0, 0), 0);
}

TEST(Interrupt, EndsASolveAtAnyMomentAndLeavesTheRuntimeSound) {
  if (runtime().ranks() > 1) GTEST_SKIP() << "it does nothing on several ranks";
  const Entries entries = random_sparse<double>(200, Shape::scattered);
  const Plain b = random_plain<double>(200, 1, 1);
  const Matrix<double> dense = entries.dense().as<double>({32});
  for (const Method method : {Method::cg, Method::gmres, Method::cgls, Method::lu, Method::qr}) {
    const auto solve_it = [&](const SolveOptions& options) {
      Matrix<double> x(runtime(), 200, 1);
      const bool is_dense = method == Method::lu || method == Method::qr;
      is_dense ? solve(dense, b.as<double>(), x, options) : solve(entries.as<double>(64), b.as<double>(), x, options);
      return Plain(x);
    };
    for (int delay = 1; delay < 30'000; delay *= 3) {
      const std::jthread interrupter([delay] {
        std::this_thread::sleep_for(std::chrono::microseconds(delay));
        runtime().interrupt();
      });
      EXPECT_THROW(solve_it({.fixed_iterations = 1'000'000'000, .method = method}), Error);
      runtime().resume();
    }
    EXPECT_TRUE(is_near(entries * solve_it({.rtol = 1e-12, .method = method}), b, 1e-9));
  }
}

TEST(Interrupt, DoesNothingOnSeveralRanks) {
  if (runtime().ranks() == 1) GTEST_SKIP() << "there is one";
  Matrix<double> ones(runtime(), 4, 1, {1});
  ones.fill([](Index, Index) { return 1; });
  if (runtime().rank() == 0) runtime().interrupt();
  EXPECT_EQ(norm(ones), 2);
}

}  // namespace
}  // namespace startile::test
