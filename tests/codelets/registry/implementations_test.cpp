#include "codelets/registry/registry.hpp"
#include "config/gpu/gpus.hpp"
#include "config/runtime/cpu_type.hpp"
#include "tasks/check/verify/verify.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

bool is_builtin(const std::string& codelet) {
  return !codelet.starts_with("test_") && !codelet.ends_with(detail::own_suffix);
}

void verify_all(Device device) {
  for (const auto& [name, codelet] : detail::all_codelets()) {
    if (!is_builtin(name)) continue;
    ASSERT_TRUE(detail::has_sample(*codelet)) << name << " needs a sample";
    for (const detail::Implementation& implementation : codelet->implementations()) {
      // The reference is judged by the others, or where there are none, in oracles_test.cpp.
      if (implementation.device != device || implementation.name == "reference") continue;
      const Index before = implementation.tasks_run;
      const detail::Verdict verdict = detail::verify(runtime(), *codelet, implementation);
      EXPECT_TRUE(verdict.passed()) << name << "=" << implementation.name << ": " << verdict.problem;
      EXPECT_GT(implementation.tasks_run, before);
    }
  }
}

TEST(CpuImplementations, MatchTheReference) {
  if (runtime().ranks() > 2) GTEST_SKIP() << "each rank would do the same";
  verify_all(Device::cpu);
}

TEST(GpuImplementations, MatchTheReference) {
  if (runtime().cuda_workers() == 0) GTEST_SKIP() << "there is no GPU";
  verify_all(Device::cuda);
}

TEST(Registry, ACudaBuildHasEveryCodeletOnTheGpu) {
  for (const auto& [name, codelet] : detail::all_codelets()) {
    const bool on_gpu = !codelet->choice(detail::ScalarType::f64).cuda.empty();
    EXPECT_EQ(on_gpu, is_builtin(name) && !detail::cuda_version().empty()) << name;
  }
}

TEST(Registry, ANewRuntimeHasTheDefaults) {
  select_implementation(runtime(), "gemm", "reference");
  select_implementation(runtime(), "dot", "auto");
  EXPECT_FALSE(detail::selections_allow(Device::cpu));
  stop_runtime();
  runtime();
  for (const auto& [name, codelet] : detail::all_codelets()) {
    EXPECT_TRUE(codelet->selected() == nullptr && !codelet->automatic()) << name;
  }
}

TEST(Registry, TheDefaultProductFollowsTheCpuInFactorisationsToo) {
  using detail::CpuType;
  EXPECT_EQ(detail::cpu_type_of("AMD", 26, true), CpuType::zen5);
  EXPECT_EQ(detail::cpu_type_of("AMD", 26, false), CpuType::other);
  EXPECT_EQ(detail::cpu_type_of("AMD", 25, true), CpuType::other);
  if (runtime().cuda_workers() > 0) GTEST_SKIP() << "the GPU would multiply";
  for (const auto& [cpu, name] : {std::pair{CpuType::zen5, "simd"}, {CpuType::other, "openblas"}}) {
    detail::announce_cpu_type(cpu);
    const detail::Implementation& expected = detail::implementation_named(*detail::all_codelets().at("gemm"), name);
    const Index before = expected.tasks_run;
    Matrix<double> a = random_plain<double>(6, 6, 1).as<double>({2});
    static_cast<void>(lu(a));
    EXPECT_EQ(runtime().context()->world().sum(expected.tasks_run - before), 5);
  }
  detail::announce_cpu_type(detail::own_cpu_type());
}

TEST(Registry, ListsWhatExistsForAnUnknownName) {
  EXPECT_THAT([] { select_implementation(runtime(), "gem", "reference"); }, throws("gemm, generate"));
  EXPECT_THAT([] { select_implementation(runtime(), "gemm", "blis"); }, throws("openblas"));
}

TEST(Registry, ListsTheNamesThatCanBeSelected) {
  std::vector<std::string> of_gemm;
  for (const ImplementationName& own : list_implementations()) {
    if (own.codelet == "gemm" && own.device == Device::cpu) of_gemm.push_back(own.name);
  }
  EXPECT_THAT(of_gemm, testing::IsSupersetOf({"openblas", "reference", "simd"}));
}

}  // namespace
}  // namespace startile::test
