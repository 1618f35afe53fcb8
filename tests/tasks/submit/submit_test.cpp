#include "tasks/submit/submit.hpp"

#include "config/message.hpp"
#include "tasks/vector/vectors.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

TEST(Submit, AChangedTileTravelsAgain) {
  const Layout one_each{1, {runtime().ranks(), 1}};
  const Matrix<double> counters(runtime(), 4, 1, one_each);
  auto& tiles = counters.tiles();
  for (int round = 0; round < 3; ++round) {
    detail::submit_on_host<InOut<double>>(
        "count", [](InOut<double> x) { *x += 1; }, tiles(0));
    for (Index i = 1; i < 4; ++i) {
      detail::submit_on_host<In<double>, InOut<double>>(
          "add", [](In<double> x, InOut<double> y) { *y += *x; }, tiles(0), tiles(i));
    }
  }
  EXPECT_EQ(counters.gather(), (std::vector<double>{3, 6, 6, 6}));
}

TEST(Submit, AKernelsErrorReachesEveryRankOnce) {
  const Matrix<double> x(runtime(), 4, 1, {1});
  detail::submit_on_host<InOut<double>>(
      "fail", [](InOut<double> /*x*/) { detail::fail("no luck"); }, x.tiles()(3));
  EXPECT_THAT([] { runtime().wait(); }, throws<SystemError>("no luck"));
  EXPECT_NO_THROW(runtime().wait());
}

TEST(Submit, VisitShowsNoTileThatAKernelGaveUpOn) {
  const Matrix<double> x(runtime(), 4, 1, {1});
  detail::submit_on_host<InOut<double>>(
      "fail", [](InOut<double> /*x*/) { detail::fail("no luck"); }, x.tiles()(3));
  int seen = 0;
  EXPECT_THAT([&] { x.visit([&](Index, Index, double) { ++seen; }); }, throws<SystemError>("no luck"));
  EXPECT_EQ(seen, 0);
}

TEST(Submit, NeedlessTasksDoNothing) {
  const Matrix<double> x(runtime(), 1, 1);
  const auto count = [&] {
    detail::submit_on_host<InOut<double>>(
        "count", [](InOut<double> y) { *y += 1; }, x.tiles()(0));
  };
  {
    const detail::ScopedValue skip(runtime().context()->submission().needless,
                                   std::make_shared<std::atomic<bool>>(true));
    count();
  }
  count();
  EXPECT_EQ(x.at(0, 0), 1);
}

TEST(Reduction, CarriesASumForEachColumnExactly) {
  constexpr Index rows = 40;
  constexpr Index columns = 21;
  const detail::Tiling tiling{detail::Axis(rows), detail::Axis(columns, columns),
                              detail::ranks_in_turn(runtime().ranks())};
  Matrix<double> x = detail::make_matrix<double>(runtime().context(), tiling);
  Matrix<double> ones = detail::make_matrix<double>(runtime().context(), tiling);
  x.fill([](Index i, Index j) { return i == 0 ? 1e100 : i == rows - 1 ? -1e100 : static_cast<double>(j); });
  detail::set_all<double>(ones, 1);
  detail::Reduction sums(x.tiles(), columns);
  for (int turn = 0; turn < 2; ++turn) {
    detail::dot(x, ones, sums);
    const std::vector<detail::Totals> totals = sums.await_sum();
    for (Index j = 0; j < columns; ++j) EXPECT_EQ(totals.at(j)[0], (rows - 2) * j);
  }
}

TEST(Reduction, KeepsInfinitiesApartFromNan) {
  const auto sum = [](double first, double last) {
    return dot(Plain({{first}, {1}, {last}}).as<double>({1}), Plain(3, 1, 1).as<double>({1}));
  };
  EXPECT_EQ(sum(HUGE_VAL, HUGE_VAL), HUGE_VAL);
  EXPECT_EQ(sum(1, -HUGE_VAL), -HUGE_VAL);
  EXPECT_THAT((std::array{sum(HUGE_VAL, -HUGE_VAL), sum(1, NAN)}), testing::Each(testing::IsNan()));
}

TEST(Norm, SumsManyTilesAtAnyScale) {
  for (const double scale : {1.0, 1e-200, 1e307}) {
    const long double norm = detail::wide_norm(Plain(400, 1, scale).as<double>({3}));
    EXPECT_NEAR(static_cast<double>(norm / scale), 20, 1e-13);
  }
}

}  // namespace
}  // namespace startile::test
