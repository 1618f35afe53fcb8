// Every rank runs every test. Rank 0 prints the results, and the others print only their failures.
#include <gtest/gtest.h>

#include <iostream>

#include "config/mpi/communicator.hpp"
#include "config/runtime/mpi_session.hpp"
#include "tests/session.hpp"

namespace {

class FailurePrinter : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed()) std::cerr << "On another rank: " << result << '\n';
  }
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  testing::InitGoogleTest(&argc, argv);
  startile::detail::start_mpi();
  const startile::detail::Communicator world;
  if (world.rank() != 0) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter);
  }
  const int failed = RUN_ALL_TESTS();
  startile::test::stop_runtime();
  return world.max(failed);
}
