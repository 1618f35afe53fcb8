#include <stdexcept>

#include "tests/oracle.hpp"

namespace startile::test {
namespace {

struct Corner {
  Index top;
  Index left;
};

void number_entries(const Corner& corner, Out<double> a) {
  for (int j = 0; j < a.cols; ++j) {
    for (int i = 0; i < a.rows; ++i) a(i, j) = static_cast<double>(100 * (corner.top + i) + corner.left + j);
  }
}

void add_transpose(const float& factor, In<double> a, InOut<float> b) {
  for (int j = 0; j < b.cols; ++j) {
    for (int i = 0; i < b.rows; ++i) b(i, j) += factor * static_cast<float>(a(j, i));
  }
}

void set_one(const NoArguments& /*none*/, Out<double> a) { *a = 1; }
void set_two(const NoArguments& /*none*/, Out<double> a) { *a = 2; }
void give_up(const NoArguments& /*none*/, Out<double> /*a*/) { throw std::runtime_error("out of ideas"); }
void swap_first(const NoArguments& /*none*/, InOut<double> a, InOut<double> b) { std::swap(*a, *b); }

TEST(OwnCodelet, ReadsTilesOfOtherRanksAndTypesAsTheyChange) {
  const Codelet numbering("test_number", number_entries);
  const Codelet adding("test_add_transpose", add_transpose);
  for (const Grid& grid : all_grids()) {
    Matrix<double> a(runtime(), 7, 5, {2, grid});
    Matrix<float> b(runtime(), 5, 7, {2, grid});
    for (const Index shift : {0, 1}) {
      for (Index i = 0; i < a.tile_rows(); ++i) {
        for (Index j = 0; j < a.tile_cols(); ++j) {
          const TileRef<double> tile = a.tile(i, j);
          numbering.submit({tile.top + shift, tile.left}, tile);
          adding.submit(shift == 0 ? 1 : 2, tile, b.tile(j, i));
        }
      }
    }
    Plain expected(5, 7);
    for (Index i = 0; i < 7; ++i) {
      for (Index j = 0; j < 5; ++j) expected(j, i) = static_cast<double>(3 * (100 * i + j) + 200);
    }
    EXPECT_TRUE(is_near(Plain(b), expected, 0));
  }
}

TEST(OwnCodelet, TakesMoreImplementationsAndReportsWhatTheyThrow) {
  const Codelet codelet("test_set", set_one);
  Matrix<double> a(runtime(), 1, 1);
  const auto result = [&](const char* implementation) {
    select_implementation(runtime(), "test_set", implementation);
    codelet.submit({}, a.tile(0));
    return a.at(0, 0);
  };
  add_implementation("test_set", "two", Device::cpu, set_two);
  add_implementation("test_set", "throws", Device::cpu, give_up);
  EXPECT_EQ(result(""), 2);
  EXPECT_EQ(result("reference"), 1);
  EXPECT_THAT([&] { result("throws"); }, throws<Error>("out of ideas"));
  EXPECT_EQ(result("two"), 2);
}

TEST(LocalOperator, SeesEachRanksEntriesInOrderAndReportsWhatItThrows) {
  Plain rows(11, 1);
  for (Index i = 0; i < rows.rows; ++i) rows(i, 0) = static_cast<double>(i + 1);
  const Matrix<double> b = rows.as<double>({2});
  std::vector<double> own;
  b.visit([&](Index /*row*/, Index /*col*/, double value) { own.push_back(value); });
  LocalOperator<double> diagonal([&](std::span<const double> x, std::span<double> y) {
    for (std::size_t k = 0; k < x.size(); ++k) y[k] = own.at(k) * x[k];
  });
  Matrix<double> x(runtime(), 11, 1, {2});
  EXPECT_EQ(cg(diagonal, b, x, {.rtol = 1e-12}).status, Status::converged);
  EXPECT_TRUE(is_near(Plain(x), Plain(11, 1, 1), 1e-11));

  LocalOperator<double> failing([](auto /*x*/, auto /*y*/) {
    if (runtime().rank() == 0) throw std::runtime_error("no halo");
  });
  EXPECT_THAT([&] { failing.apply(b, x); }, throws<Error>("no halo"));
}

TEST(OwnCodelet, RefusesClashesAndWrongKernels) {
  const Codelet codelet("test_clash", set_one);
  EXPECT_NO_THROW(Codelet("test_clash", set_one));
  EXPECT_THAT([] { Codelet("test_clash", set_two); }, throws("another codelet named test_clash"));
  EXPECT_THAT([] { Codelet("gemm", set_two); }, throws("another codelet named gemm"));
  EXPECT_THAT([] { Codelet("../up", set_two); }, throws("cannot name"));
  EXPECT_THAT([] { add_implementation("test_clash", "reference", Device::cpu, set_two); }, throws("already"));
  EXPECT_THAT([] { add_implementation("test_clash", "auto", Device::cpu, set_two); }, throws("cannot name"));
  EXPECT_THAT([] { add_implementation("gemm", "mine", Device::cpu, set_two); }, throws("signature"));
}

TEST(OwnCodelet, MayHaveTheNameOfOneThatStartileBringsLater) {
  const Codelet codelet("rescale", set_one);
  add_implementation("rescale", "two", Device::cpu, set_two);
  Matrix<double> a(runtime(), 1, 1);
  Matrix<double> x(runtime(), 1, 1);
  codelet.submit({}, a.tile(0));
  EXPECT_EQ(solve(a, column({6}).as<double>(), x).status, Status::converged);
  EXPECT_DOUBLE_EQ(x.at(0, 0), 3);
}

TEST(OwnCodelet, IsRefusedOnEveryRankIfItExceedsTheMemoryCap) {
  stop_runtime();
  const Runtime capped({.memory = 1 << 20});
  const Codelet codelet("test_swap", swap_first);
  std::vector<double> first(1 << 16);
  std::vector<double> second(1 << 16);
  const Index rows = capped.rank() == 0 ? std::ssize(first) : 0;
  auto a = Matrix<double>::wrap_rows(capped, first.data(), rows);
  auto b = Matrix<double>::wrap_rows(capped, second.data(), rows);
  EXPECT_THAT([&] { codelet.submit({}, a.tile(0), b.tile(0)); }, throws("the memory cap leaves"));
}

TEST(OwnCodelet, RefusesTilesThatItCannotWrite) {
  const Codelet codelet("test_swap", swap_first);
  Matrix<double> a(runtime(), 2, 1, {1, {runtime().ranks(), 1}});
  EXPECT_THAT([&] { static_cast<void>(a.tile(2)); }, throws("2x1 tiles has no tile (2, 0)"));
  EXPECT_THAT([&] { codelet.submit({}, a.tile(0), a.tile(0)); }, throws("given twice"));
  if (runtime().ranks() == 1) return;
  EXPECT_THAT([&] { codelet.submit({}, a.tile(0), a.tile(1)); }, throws("two ranks"));
}

/// The first columns of a, times the transpose of those of b.
void multiply_left_parts(const int& width, In<double> a, In<double> b, Out<double> c) {
  multiply_blocks<double>(Device::cpu, {2, 0, Op::none, Op::transpose}, {a.data, a.rows, width, a.ld},
                          {b.data, b.rows, 1, b.ld}, c);
}

TEST(OwnCodelet, MultipliesPartsOfItsTiles) {
  const Codelet product("test_left_parts", multiply_left_parts);
  const Matrix<double> a = Plain{{1, 9}, {2, 9}}.as<double>();
  const Matrix<double> b = Plain{{3, 9}, {4, 9}, {5, 9}}.as<double>();
  Matrix<double> c(runtime(), 2, 3);
  product.submit(1, a.tile(0), b.tile(0), c.tile(0));
  EXPECT_THAT(c.gather(), testing::ElementsAre(6, 12, 8, 16, 10, 20));
  const std::vector<ImplementationName> all = list_implementations();
  EXPECT_EQ(std::ranges::find(all, "test_left_parts", &ImplementationName::codelet)->tasks,
            runtime().rank() == 0 ? 1 : 0);
  product.submit(2, a.tile(0), b.tile(0), c.tile(0));
  EXPECT_THAT([] { runtime().wait(); }, throws("cannot multiply 2x2 by 1x3"));
}

}  // namespace
}  // namespace startile::test
