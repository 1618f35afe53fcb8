#include <cstring>
#include <map>

#include "data/io/matrix_market.hpp"
#include "data/io/table.hpp"
#include "data/io/writers.hpp"
#include "tasks/files/files.hpp"
#include "tests/oracle.hpp"
#include "tests/property.hpp"

namespace startile::test {
namespace {

template <class Container>
auto any_of(const Container& choices) {
  return *std::next(choices.begin(), draw(0, static_cast<int>(choices.size()) - 1));
}

/// Any bits but those of a NaN, or a small whole number, which a reader could take for a heading.
template <Scalar T>
std::vector<T> draw_values(Index count) {
  std::mt19937_64 random(draw(0, 1 << 30));
  const bool whole = draw(0, 3) == 0;
  std::vector<T> values(count);
  auto* reals = reinterpret_cast<detail::Real<T>*>(values.data());
  for (Index k = 0; k < count * detail::parts<T>; ++k) {
    const std::uint64_t bits = random();
    std::memcpy(&reals[k], &bits, sizeof reals[k]);
    if (whole || std::isnan(reals[k])) reals[k] = static_cast<detail::Real<T>>(bits % 3);
  }
  return values;
}

template <class T>
class RoundTrip : public testing::Test {};
TYPED_TEST_SUITE(RoundTrip, Scalars, );

TYPED_TEST(RoundTrip, ADenseMatrixKeepsItsBitsInEveryFormat) {
  const Folder folder;
  for (const char* name : {"a.npy", "a.npz", "a.mtx", "a.mtx.gz", "a.csv", "a.tsv", "a.txt", "a.csv.gz"}) {
    check_property(4, [&] {
      const int rows = draw(1, 12);
      Matrix<TypeParam> a(runtime(), rows, draw(1, 12), {draw(2, 13), any_of(all_grids())});
      const std::vector<TypeParam> values = draw_values<TypeParam>(rows * a.cols());
      a.fill([&](Index i, Index j) { return values[i + j * rows]; });
      save(a, folder / name);
      const auto back = load<TypeParam>(runtime(), folder / name, {draw(2, 13), any_of(all_grids())});
      RC_ASSERT(back.rows() == a.rows() && back.cols() == a.cols());
      const bool same_bits = std::memcmp(back.gather().data(), values.data(), values.size() * sizeof values[0]) == 0;
      RC_ASSERT(same_bits);
    });
  }
}

TYPED_TEST(RoundTrip, LooseEntriesAreSortedSummedInOrderAndKept) {
  const Folder folder;
  check_property(8, [&] {
    const Index rows = any_of(std::array{1, 3, 5000});
    const int count = draw(0, 400);
    std::mt19937 random(draw(0, 1 << 30));
    std::string text = fmt::format("%%MatrixMarket matrix coordinate real general\n{} 70 {}\n", rows, count);
    std::map<std::pair<Index, Index>, TypeParam> expected;
    for (int k = 0; k < count; ++k) {
      const std::pair<Index, Index> place{random() % 12 * 413 % rows, random() % 70};
      const double value = std::ldexp(static_cast<double>(random()), -static_cast<int>(random() % 60));
      text += fmt::format("{} {} {}\n", place.first + 1, place.second + 1, value);
      expected[place] += detail::scalar_cast<TypeParam>(value);
    }
    const std::string copy = folder / any_of(std::array{"b.npz", "b.mtx", "b.mtx.gz"});
    write_sparse(detail::MatrixFile(runtime(), folder.write("a.mtx", text)).load_rows<TypeParam>(), copy);
    const detail::Csr<TypeParam> own = detail::MatrixFile(runtime(), copy).load_rows<TypeParam>().own;
    bool same = true;
    auto entry = expected.lower_bound({own.first_row, 0});
    for (Index row = 0; row < own.rows(); ++row) {
      for (Index k = own.starts[row]; same && k < own.starts[row + 1]; ++k) {
        same = entry != expected.end() && entry->first == std::pair{own.first_row + row, own.columns[k]} &&
               entry++->second == own.values[k];
      }
    }
    const detail::Communicator& world = runtime().context()->world();
    RC_ASSERT(!world.any(!same));
    RC_ASSERT(world.sum(own.entries()) == std::ssize(expected));
  });
}

TEST(Load, TakesNamesAndOptions) {
  const Folder folder;
  const std::string path = folder.write("a.csv", "v,i,j\n5,1,1\n7,2,1\n");
  EXPECT_EQ(load<double>(runtime(), path + ":v", {}, {.intercept = true}).gather(), (std::vector{1.0, 1.0, 5.0, 7.0}));
  const auto a = load_sparse<double>(runtime(), path + ":i,j,v", 0, {.sparse_triplets = true, .index_base = 0});
  EXPECT_EQ((std::array{a.rows(), a.cols(), a.nonzeros()}), (std::array<Index, 3>{3, 2, 2}));
  EXPECT_THROW(source_of<double>(runtime(), path, {.index_base = 2}), InputError);
}

TEST(TextPieces, CanEndAnywhere) {
  const Folder folder;
  const detail::WorkerPool& pool = runtime().context()->pool();
  check_property(40, [&] {
    const bool table = draw(0, 1) == 0;
    const Index n = draw(1, 6);
    std::string text = table ? "title\n" : fmt::format("%%MatrixMarket matrix array real symmetric\n{0} {0}\n", n);
    const auto value = [](Index i, Index j) {
      return static_cast<double>(100 * std::max(i, j) + std::min(i, j)) + 0.5;
    };
    for (Index i = 0; i < n; ++i) {
      for (Index j = table ? 0 : i; j < n; ++j) {
        text += fmt::format("{}{:{}}", value(i, j), "", draw(1, 3) == 1 ? 300 : 1);
        for (int ends = table && j + 1 < n ? 0 : draw(1, 2); ends > 0; --ends)
          text += any_of(std::array{"\n", "\r", "\r\n"});
      }
    }
    text.resize(text.size() - draw(0, 1));
    const detail::TextFile file{.path = folder.write("a.txt", text), .piece_bytes = draw(1, 40)};
    std::vector<double> found(n * n);
    const auto add = [&](std::span<detail::Batch> batches) {
      for (const detail::Batch& batch : batches) {
        for (const detail::Entry& entry : batch) found.at(entry.row * n + entry.col) += entry.value.real();
      }
    };
    detail::RoundedIntegers rounded;
    (table ? open_table(pool, file, {}, 1e9) : open_matrix_market(pool, file))->read(add, rounded);
    pool.ranks().sum_each(std::span(found));
    for (Index k = 0; k < n * n; ++k) RC_ASSERT(found[k] == value(k / n, k % n));
  });
}

}  // namespace
}  // namespace startile::test
