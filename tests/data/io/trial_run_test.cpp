#include "data/io/trial_run.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <stdexcept>
#include <vector>

namespace startile::detail {
namespace {

constexpr double trial_bytes = 0x1p28;

TEST(TrialRun, LeavesThisProcessAsItWas) {
  int calls = 0;
  EXPECT_EQ(trial_run(1, trial_bytes, [&] { ++calls; }), std::nullopt);
  EXPECT_EQ(calls, 0);
}

TEST(TrialRun, ReturnsWhatTheStepThrew) {
  EXPECT_EQ(trial_run(1, trial_bytes, [] { throw std::runtime_error("damaged"); }), "damaged");
}

TEST(TrialRun, OutlivesACrashAndAnEndlessLoop) {
  EXPECT_EQ(trial_run(1, trial_bytes, [] { static_cast<void>(std::raise(SIGSEGV)); }), "");
  const auto spin = [] {
    for (const volatile bool always = true; always;) {
    }
  };
  EXPECT_EQ(trial_run(1, trial_bytes, spin), "");
}

TEST(TrialRun, BoundsTheMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer ends a process whose memory runs out, and throws nothing";
#endif
  EXPECT_EQ(trial_run(1, trial_bytes, [] { std::vector<char>().reserve(4 * trial_bytes); }), "std::bad_alloc");
}

}  // namespace
}  // namespace startile::detail
