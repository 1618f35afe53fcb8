#include "data/io/npy_header.hpp"
#include "tests/oracle.hpp"

namespace startile::test {
namespace {

std::vector<double> values_in(const std::string& path, Index first, Index count) {
  std::vector<double> values(count);
  ArrayReader(runtime(), path).read(first, values);
  return values;
}

TEST(Arrays, ComeBackFromEachFormat) {
  const Folder folder;
  const NamedValues cube{"cube", {2, 1, 3}, std::vector<float>{0, 1, 2, 3, 4, 5}};
  const NamedValues steps{"step", {2}, std::vector<Index>{1, 2}};
  save_arrays(runtime(), folder / "a.npy", {cube});
  save_arrays(runtime(), folder / "a.npz", {cube, steps});
  save_arrays(runtime(), folder / "a.csv", {steps, {"loss", {2}, std::vector{0.1, 1e-300}}});
  EXPECT_THAT(list_arrays(runtime(), folder / "a.npz"), testing::ElementsAre("cube", "step"));
  for (const char* name : {"a.npy", "a.npz:cube"}) {
    const ArrayReader array(runtime(), folder / name);
    EXPECT_EQ(array.shape(), cube.shape);
    EXPECT_TRUE(array.is_single_precision());
    EXPECT_THAT(values_in(folder / name, 2, 3), testing::ElementsAre(2, 3, 4));
  }
  EXPECT_THAT(values_in(folder / "a.csv", 0, 4), testing::ElementsAre(1, 0.1, 2, 1e-300));
  EXPECT_THAT(values_in(folder / "a.csv:loss", 1, 1), testing::ElementsAre(1e-300));
}

TEST(Arrays, InFortranOrderAreReadInCOrder) {
  const Folder folder;
  std::string header = detail::format_npy_header({'u', 1}, {2, 2, 3});
  header.replace(header.find("False"), 5, "True ");
  const std::string path = folder.write("f.npy", header + "\1\2\3\4\5\6\7\10\11\12\13\14");
  EXPECT_THAT(values_in(path, 0, 12), testing::ElementsAre(1, 5, 9, 3, 7, 11, 2, 6, 10, 4, 8, 12));
}

TEST(Arrays, RefuseWhatDoesNotFit) {
  const Folder folder;
  const NamedValues pair{"x", {2}, std::vector{1.0, 2.0}};
  const NamedValues single{"y", {}, std::vector{1.0}};
  save_arrays(runtime(), folder / "a.npz", {pair, single});
  EXPECT_THAT([&] { values_in(folder / "a.npz", 0, 1); }, throws("holds 2 arrays ('x', 'y')"));
  EXPECT_THAT([&] { values_in(folder / "a.npz:z", 0, 1); }, throws("has no array 'z'"));
  EXPECT_THAT([&] { values_in(folder / "a.npz:x", 1, 2); }, throws("has 2 values"));
  const std::string cut = folder.write("cut.npy", detail::format_npy_header({}, {1 << 30, 1 << 20, 2}));
  EXPECT_THAT([&] { values_in(cut, 0, 1); }, throws("truncated"));
  EXPECT_THAT([&] { save_arrays(runtime(), folder / "a.npy", {pair, single}); }, throws("one alone as .npy"));
  EXPECT_THAT([&] { save_arrays(runtime(), folder / "a.csv", {pair, single}); }, throws("one length"));
  EXPECT_THAT([&] { save_arrays(runtime(), folder / "a.npz", {{"x", {3}, pair.values}}); }, throws("its shape"));
  EXPECT_THAT([&] { check_writable(runtime(), folder / "none/a.npz"); }, throws("none/a.npz"));
  EXPECT_THAT(values_in(folder / "a.npz:y", 0, 1), testing::ElementsAre(1));
}

}  // namespace
}  // namespace startile::test
