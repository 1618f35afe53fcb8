#include "codelets/registry.hpp"
#include "tests/codelets/samples.hpp"

namespace startile::test {
namespace {

template <Scalar T>
std::vector<std::vector<Number>> results_of(const std::string& codelet, const std::string& implementation, int n) {
  detail::Bench<T> bench;
  select_implementation(runtime(), codelet, implementation);
  detail::samples<T>().at(codelet)(bench, n);
  runtime().wait();
  select_implementation(runtime(), codelet, "");
  return bench.results;
}

Plain as_column(const std::vector<Number>& entries) {
  Plain plain(std::ssize(entries), 1);
  plain.entries = entries;
  return plain;
}

template <Scalar T>
void compare_with_reference(const std::string& codelet, const detail::Implementation& implementation) {
  for (const int n : {1, 7, 64, 301}) {
    SCOPED_TRACE(codelet + "=" + implementation.name + ", n = " + std::to_string(n));
    const auto expected = results_of<T>(codelet, "reference", n);
    const Index before = implementation.tasks_run;
    const auto found = results_of<T>(codelet, implementation.name, n);
    EXPECT_GT(implementation.tasks_run, before);
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t k = 0; k < found.size(); ++k) {
      EXPECT_TRUE(is_near(as_column(found[k]), as_column(expected[k]), 50 * detail::epsilon<T>)) << "result " << k;
    }
  }
}

template <Scalar T>
void compare_all(detail::Device device) {
  for (const auto& [name, codelet] : detail::all_codelets()) {
    ASSERT_TRUE(detail::samples<T>().contains(name)) << name << " needs a sample";
    for (const detail::Implementation& implementation : codelet->implementations()) {
      if (implementation.device == device) compare_with_reference<T>(name, implementation);
    }
  }
}

template <class T>
class CpuImplementations : public testing::Test {};
TYPED_TEST_SUITE(CpuImplementations, Scalars, );

TYPED_TEST(CpuImplementations, MatchTheReference) { compare_all<TypeParam>(detail::Device::cpu); }

template <class T>
class GpuImplementations : public testing::Test {};
TYPED_TEST_SUITE(GpuImplementations, Scalars, );

TYPED_TEST(GpuImplementations, MatchTheReference) {
  if (runtime().cuda_workers() == 0) GTEST_SKIP() << "there is no GPU";
  compare_all<TypeParam>(detail::Device::cuda);
}

TEST(Registry, ACudaBuildHasEveryCodeletOnTheGpu) {
  for (const auto& [name, codelet] : detail::all_codelets()) {
    const bool on_gpu = codelet->choice(detail::ScalarType::f64).cuda != nullptr;
    EXPECT_EQ(on_gpu, !detail::cuda_version().empty()) << name;
  }
}

TEST(Registry, ListsWhatExistsForAnUnknownName) {
  EXPECT_THAT([] { select_implementation(runtime(), "gem", "reference"); }, throws("gemm, generate"));
  EXPECT_THAT([] { select_implementation(runtime(), "gemm", "blis"); }, throws("openblas"));
}

}  // namespace
}  // namespace startile::test
