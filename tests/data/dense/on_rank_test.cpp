#include "data/dense/tiles.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

TEST(OnRank, KeepsAllEntriesThereInOneTileOrSeveral) {
  const int last = runtime().ranks() - 1;
  for (const Index tile : {0, 2}) {
    auto a = Matrix<float>::on_rank(runtime(), last, 3, 5, tile);
    EXPECT_EQ(a.tile_rows() * a.tile_cols(), tile == 0 ? 1 : 6);
    int own = 0;
    a.visit([&](Index /*row*/, Index /*col*/, float value) { own += value == 0 ? 1 : 100; });
    EXPECT_EQ(own, runtime().rank() == last ? 15 : 0);

    const Index before = runtime().bytes_sent();
    auto b = Matrix<float>::on_rank(runtime(), 0, 3, 5, tile);
    axpy(1, a, b);
    EXPECT_EQ(runtime().bytes_sent() - before, last > 0 ? 60 : 0);
  }
}

TEST(OnRank, RefusesAMissingRankAndWhatCannotFit) {
  EXPECT_THAT([] { Matrix<float>::on_rank(runtime(), runtime().ranks(), 1, 1); }, throws("there is no rank"));
  EXPECT_THAT([] { Matrix<float>::on_rank(runtime(), 0, 1 << 20, 1 << 20); }, throws("smaller tile"));
  EXPECT_THAT([] { Matrix<float>::on_rank(runtime(), 0, 1 << 22, 1 << 22, 4096); },
              throws<SystemError>("not enough memory"));
}

TEST(Together, ThrowsOneRanksErrorOnAll) {
  const auto step = [] {
    if (runtime().rank() == runtime().ranks() - 1) throw InputError("only here");
  };
  EXPECT_THAT([&] { runtime().together(step); }, throws("only here"));
}

}  // namespace
}  // namespace startile::test
