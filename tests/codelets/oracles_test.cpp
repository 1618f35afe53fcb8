#include "codelets/dense/equilibration.hpp"
// Known answers for the codelets that have only a reference on the CPU, since no other implementation judges that.
#include "codelets/hpcg/multigrid.hpp"
#include "codelets/krylov/cg_step.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/sparse/halo.hpp"
#include "codelets/vector/copy.hpp"
#include "codelets/vector/precision.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

using detail::CgPhase;
using detail::CgState;
using detail::Ending;
using testing::ElementsAre;

template <template <class> class Signature>
auto* reference_of(const detail::TypedCodelet<Signature>& codelet) {
  return detail::kernel_named<Number>(codelet, "reference");
}

template <class Array>
auto tile_over(Array& entries, int cols = 1) {
  const int rows = static_cast<int>(entries.size()) / cols;
  return Block<std::remove_reference_t<decltype(entries[0])>>{entries.data(), rows, cols, rows};
}

template <class T>
Block<T> record_at(T& value) {
  return {&value, 1, 1, 1};
}

TEST(Oracles, CoverEveryCodeletWithNothingElseToCompare) {
  std::vector<std::string> alone;
  for (const auto& [name, codelet] : detail::all_codelets()) {
    const auto on_cpu = std::ranges::count(codelet->implementations(), Device::cpu, &detail::Implementation::device);
    if (on_cpu == 1 && !name.starts_with("test_") && !name.ends_with(detail::own_suffix)) alone.push_back(name);
  }
  EXPECT_THAT(alone, ElementsAre("cg_step", "copy", "from_single", "pick", "prolong", "reduce", "rescale",
                                 "rescale_single", "spmv_coupling", "to_single"));
}

TEST(Oracles, Copy) {
  const std::array<Number, 6> from{1, 2, 3, 4, {5, 1}, 6};
  std::array<Number, 8> to{};
  reference_of(detail::copy_codelet())({2, 1, 1, 2, 1}, {tile_over(from, 2)}, {tile_over(to, 2)});
  EXPECT_THAT(to, ElementsAre(0., 0., 0., 0., 0., 0., Number(5, 1), 6.));
}

TEST(Oracles, CopyOfATriangle) {
  using detail::Part;
  using detail::Rest;
  const auto copied = [](Part part, Rest rest) {
    const std::array<Number, 4> from{2, 3, 4, 5};
    std::array<Number, 4> to{9, 9, 9, 9};
    reference_of(detail::copy_codelet())({2, 0, 0, 0, 0, 2, part, rest}, {tile_over(from, 2)}, {tile_over(to, 2)});
    return to;
  };
  EXPECT_THAT(copied(Part::all, Rest::zeros), ElementsAre(2., 3., 4., 5.));
  EXPECT_THAT(copied(Part::upper, Rest::kept), ElementsAre(2., 9., 4., 5.));
  EXPECT_THAT(copied(Part::upper, Rest::zeros), ElementsAre(2., 0., 4., 5.));
  EXPECT_THAT(copied(Part::below_diagonal, Rest::identity), ElementsAre(1., 3., 0., 1.));
  EXPECT_THAT(copied(Part::none, Rest::identity), ElementsAre(1., 0., 0., 1.));
}

TEST(Oracles, ToSingleAndBack) {
  const std::array<float, 2> weights{2, 0.5};
  std::array<double, 2> wide{3e300, 1e300 / 3};
  std::array<float, 2> narrow{};
  detail::kernel_named<double>(detail::to_single_codelet(), "reference")(
      {1e-300}, {tile_over(weights)}, {tile_over(std::as_const(wide))}, {tile_over(narrow)});
  EXPECT_THAT(narrow, ElementsAre(6, 1.0F / 6));
  detail::kernel_named<double>(detail::from_single_codelet(), "reference")(
      {0x1p200}, {tile_over(std::as_const(narrow))}, {tile_over(wide)});
  EXPECT_THAT(wide, ElementsAre(0x6p200, 0x1p200 * (1.0F / 6)));
}

TEST(Oracles, RescaleWeighsRowsAndColumnsBeforeItRounds) {
  const std::array<Number, 2> rows{0x1p-600, 2};
  const std::array<Number, 2> cols{1, 0.25};
  const std::array<Number, 4> from{Number(0, 0x3p600), 1 + 0x1p-40, 0x1p604, -6};
  std::array<Number, 4> to{};
  std::array<std::complex<float>, 4> single{};
  reference_of(detail::rescale_codelet())({}, {tile_over(rows)}, {tile_over(cols)}, {tile_over(from, 2)},
                                          {tile_over(to, 2)});
  reference_of(detail::rescale_single_codelet())({}, {tile_over(rows)}, {}, {tile_over(from, 2)},
                                                 {tile_over(single, 2)});
  EXPECT_THAT(to, ElementsAre(Number(0, 3), 2 + 0x1p-39, 4., -3.));
  EXPECT_THAT(single, ElementsAre(std::complex<float>(0, 3), 2.F, 16.F, -12.F));
}

TEST(Oracles, Pick) {
  const std::array places{3, 0, 3};
  const std::array<Number, 4> x{10, 20, 30, {40, 1}};
  std::array<Number, 3> picked{};
  reference_of(detail::pick_codelet())({}, {tile_over(places)}, {tile_over(x)}, {tile_over(picked)});
  EXPECT_THAT(picked, ElementsAre(Number(40, 1), 10., Number(40, 1)));
}

TEST(Oracles, Prolong) {
  const std::array<std::uint32_t, 3> starts{0, 2, 3};
  const std::array<std::uint16_t, 3> offsets{2, 3, 2};
  const std::array<double, 3> values{2, 3, 5};
  const std::array anchors{0, 1};
  const std::array<double, 2> coarse{10, 100};
  std::array<double, 3> t{1, 1, 1};
  std::array<double, 3> x{1, 2, 3};
  detail::kernel_named<double>(detail::prolong_codelet(), "reference")(
      {.shift = -1}, {tile_over(starts)}, {tile_over(offsets)}, {tile_over(values)}, {tile_over(anchors)},
      {tile_over(coarse)}, {tile_over(t)}, {tile_over(x)});
  EXPECT_THAT(x, ElementsAre(11, 102, 3));
  EXPECT_THAT(t, ElementsAre(1, 21, 531));
}

TEST(Oracles, SpmvCoupling) {
  const Number i(0, 1);
  const std::array<detail::CoupledRow, 2> rows{{{0, 2}, {2, 3}}};
  const std::array<detail::SourcePlace, 3> places{{{0, 1}, {1, 0}, {1, 1}}};
  const std::array<Number, 3> values{2, i, 3};
  const std::array<Number, 2> first{7, 5};
  const std::array<Number, 2> second{4, i};
  const std::array<Number, 3> x{1.0 + i, 9, 2.0 * i};
  for (const double sign : {1, -1}) {
    std::array<Number, 3> y{100, 200, 300};
    detail::Terms terms{{1000, 7}};
    reference_of(detail::spmv_coupling_codelet())({sign}, {tile_over(rows)}, {tile_over(places)}, {tile_over(values)},
                                                  {2, {tile_over(first), tile_over(second)}}, {tile_over(x)},
                                                  {tile_over(y)}, {record_at(terms)});
    EXPECT_THAT(y, ElementsAre(100.0 + sign * (10.0 + 4.0 * i), 200., 300.0 + sign * 3.0 * i));
    EXPECT_THAT(terms.value, ElementsAre(1000 + sign * (14 + 6), 7, 0));
  }
}

detail::Totals reduced(const std::vector<detail::Totals>& totals, const std::vector<detail::Terms>& terms) {
  detail::Many<detail::Totals> earlier;
  detail::Many<detail::Terms> own;
  for (const detail::Totals& one : totals) earlier.items[earlier.count++] = record_at(one);
  for (const detail::Terms& one : terms) own.items[own.count++] = record_at(one);
  detail::Totals result;
  result.sum[0].add(99.0);  // which must not be read
  reference_of(detail::reduce_codelet())({}, earlier, own, {record_at(result)});
  return result;
}

TEST(Oracles, Reduce) {
  const detail::Totals sums =
      reduced({reduced({}, {{{1e300, 1, 0}}}), reduced({}, {{{0.25, 2, 0}}})}, {{{0.5, 4, -3}}, {{-1e300, 8, 0}}});
  EXPECT_THAT((std::array{sums[0], sums[1], sums[2]}), ElementsAre(0.75, 15, -3));
}

CgState stepped(CgState state, CgPhase phase, const detail::Terms& sums,
                const detail::CycleLimits& limits = {1, 1e6, 9}) {
  const detail::Totals totals = reduced({}, {sums});
  reference_of(detail::cg_step_codelet())({phase, limits}, {record_at(totals)}, {record_at(state)});
  return state;
}

TEST(Oracles, CgStepFollowsTheTextbook) {
  CgState state = stepped({}, CgPhase::turn, {{12, 25}});
  EXPECT_EQ(std::tie(state.rho, state.squared_residual, state.beta), std::tuple(12, 25, 0));
  state = stepped(state, CgPhase::length, {{48}});
  EXPECT_EQ(std::tie(state.alpha, state.iterations), std::tuple(0.25, 1));
  state = stepped(state, CgPhase::turn, {{6, 9, 15}});
  EXPECT_EQ(state.beta, 0.5);
  // pᴴAp = zᴴAz − beta rho / alpha = 15 − 12.
  EXPECT_EQ(stepped(state, CgPhase::derived_length, {}).alpha, 2);
}

TEST(Oracles, CgStepNamesEachEnding) {
  const CgState running{{.squared_residual = 9, .iterations = 3}, 6, 1};
  EXPECT_EQ(stepped(running, CgPhase::turn, {{6, 1.5}}).ending, Ending::none);
  EXPECT_EQ(stepped(running, CgPhase::turn, {{6, 1}}).ending, Ending::reached_target);
  EXPECT_EQ(stepped(running, CgPhase::turn, {{6, 9}}, {1, 1e6, 3}).ending, Ending::out_of_iterations);
  EXPECT_EQ(stepped(running, CgPhase::turn, {{6, 2e6}}).ending, Ending::diverged);
  EXPECT_EQ(stepped(running, CgPhase::turn, {{-6, 9}}).ending, Ending::bad_preconditioner);
  EXPECT_EQ(stepped(running, CgPhase::turn, {{HUGE_VAL, 9}}).ending, Ending::out_of_range);
  EXPECT_EQ(stepped(running, CgPhase::drift, {{0.08}}).ending, Ending::none);
  EXPECT_EQ(stepped(running, CgPhase::drift, {{0.1}}).ending, Ending::drifted);
  const CgState bent = stepped(running, CgPhase::length, {{-2}});
  EXPECT_EQ(std::tie(bent.ending, bent.curvature, bent.frozen), std::tuple(Ending::indefinite, -2, true));

  const detail::CycleLimits weighted{1, 1e6, 9, false, 0.5, 0.25};
  EXPECT_EQ(stepped(running, CgPhase::measure_and_turn, {{2, 1, 4}}, weighted).ending, Ending::reached_target);
  EXPECT_EQ(stepped(running, CgPhase::measure_and_turn, {{3, 1, 4}}, weighted).ending, Ending::none);
  EXPECT_EQ(stepped(running, CgPhase::measure_and_turn, {{2, 1, 5}}, weighted).ending, Ending::none);
}

}  // namespace
}  // namespace startile::test
