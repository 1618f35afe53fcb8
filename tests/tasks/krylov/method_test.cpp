// A method other than CG, written on the driver alone.
#include "tasks/krylov/cycle.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

using detail::Ending;
using detail::Progress;

/// x = x + r; r = r − A r, which converges where A is near the identity.
std::vector<detail::CycleResult> richardson(const detail::CycleRequest<double>& request) {
  detail::Cycle<double, Progress> cycle(request, 3);
  Matrix<double>& q = cycle.scratch();
  const auto judge = [&](Index steps) {
    const auto advance = [steps, limits = request.limits](In<detail::Totals> totals, InOut<Progress> states) {
      for (int j = 0; j < states.cols; ++j) {
        Progress& state = states(0, j);
        state.frozen = state.ending != Ending::none;
        if (state.frozen) continue;
        state.iterations += steps;
        state.squared_residual = totals(0, j)[0];
        if (state.squared_residual <= limits[j].squared_target) state.ending = Ending::reached_target;
      }
    };
    detail::dot(cycle.r, cycle.r, cycle.sums());
    detail::submit_on_host<In<detail::Totals>, InOut<Progress>>("judge", advance, cycle.sums().sum(), cycle.state());
  };
  const auto step = [&](int /*k*/) {
    cycle.system.a->apply(cycle.r, q);
    axpy(1, cycle.r, cycle.x);
    axpy(-1, q, cycle.r);
    judge(1);
  };
  std::vector<detail::CycleResult> results;
  for (const Progress& last : cycle.run({[&] { judge(0); }, step}, [](Index, const Progress&) {}))
    results.push_back({last});
  return results;
}

TEST(KrylovDriver, RunsAnyMethodOnColumnsAloneAndInGroups) {
  constexpr Index order = 20;
  Plain a(order, order, 0.02);
  for (Index i = 0; i < order; ++i) a(i, i) = 0.9;
  const Matrix<double> dense = a.as<double>({7});
  detail::System<double> system = detail::DenseSetUp<double>(dense, {}).system(Method::cg, Preconditioner::none);
  system.repeatable = false;  // its scalars are advanced on the host
  const Plain b = random_plain<double>(order, 5, 1);
  for (const bool in_groups : {false, true}) {
    system.takes_many = in_groups;
    Matrix<double> x(runtime(), order, 5);
    const SolveResult result = detail::solve(system, {{nullptr, richardson, nullptr, nullptr}}, b.as<double>(), x, {});
    EXPECT_EQ(result.status, Status::converged);
    EXPECT_THAT(result.iterations,
                testing::AllOf(testing::Ge(10), testing::Le(16)));  // the error falls to 0.28 in each
    EXPECT_TRUE(is_near(a * Plain(x), b, 1e-8));
  }
}

}  // namespace
}  // namespace startile::test
