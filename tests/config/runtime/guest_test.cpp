// Inside another program, Startile leaves that program's settings alone whenever it is not working.
#include <cblas.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "tests/oracle.hpp"

namespace startile::test {
namespace {

struct HostSettings {
  int blas_threads = openblas_get_num_threads();
  std::vector<int> cpus;
  std::set<std::string> variables;
  std::vector<void (*)(int)> handlers;

  HostSettings() {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
    }
    for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace(*variable);
    for (int number = 1; number < SIGRTMIN; ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      handlers.push_back(action.sa_handler);
    }
  }

  void expect_unchanged() const {
    const HostSettings now;
    EXPECT_EQ(now.blas_threads, blas_threads);
    EXPECT_EQ(now.cpus, cpus);
    EXPECT_THAT(now.variables, testing::ContainerEq(variables));
    EXPECT_EQ(now.handlers, handlers);
  }
};

/// So that ranks which share their cores have something to give back.
void allow_all_cpus() {
  cpu_set_t all;
  CPU_ZERO(&all);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
  sched_setaffinity(0, sizeof all, &all);
}

void note_blas_threads(const NoArguments& /*none*/, Out<double> seen) { *seen = openblas_get_num_threads(); }

class Guest : public testing::TestWithParam<Index> {
 protected:
  void SetUp() override {
    stop_runtime();
    sched_getaffinity(0, sizeof binding_, &binding_);
    allow_all_cpus();
    openblas_set_num_threads(3);
  }
  void TearDown() override {
    sched_setaffinity(0, sizeof binding_, &binding_);
    openblas_set_num_threads(threads_);
  }

 private:
  cpu_set_t binding_{};
  int threads_ = openblas_get_num_threads();
};

TEST_P(Guest, LeavesTheProgramsSettingsBetweenCallsAndAfterwards) {
  const Folder folder;
  const HostSettings before;
  {
    const Runtime own({.memory = GetParam()});
    before.expect_unchanged();
    const Matrix<double> a = random_plain<double>(40, 40, 1).as<double>({16}, own);
    Matrix<double> c(own, 40, 40, {16});
    gemm(1, a, a, 0, c);
    save(c, folder / "c.npy");
    before.expect_unchanged();

    openblas_set_num_threads(2);
    Matrix<double> seen(own, 1, 1);
    Codelet("test_blas_threads", note_blas_threads).submit({}, seen.tile(0));
    own.wait();
    if (openblas_get_parallel() == OPENBLAS_THREAD) {
      EXPECT_EQ(seen.at(0, 0), 1);
      EXPECT_EQ(openblas_get_num_threads(), 2);
    }
    openblas_set_num_threads(3);
  }
  before.expect_unchanged();
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutACap, Guest, testing::Values(0, 1 << 20));

}  // namespace
}  // namespace startile::test
