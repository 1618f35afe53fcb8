#include <numeric>

#include "tests/oracle.hpp"

namespace startile::test {
namespace {

/// A part of a larger matrix in a random layout. The rest of the local array is sevens.
template <class T>
class Dealt {
 public:
  /// `is_plain` gives blocks of 2 from the first place, so that several such matrices fit each other.
  Dealt(const Plain& part, Grid grid, std::mt19937& random, bool is_plain = false) : part_(part) {
    const auto axis = [&](Index size, int places) {
      const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
      if (is_plain) return CyclicAxis{size, 2, places};
      return CyclicAxis{size, 1 + below(5), places, below(places), below(9), 1 + below(7)};
    };
    array = {nullptr, 0, axis(part.rows, grid.rows), axis(part.cols, grid.cols)};
    std::vector<int> ranks(runtime().ranks());
    std::iota(ranks.begin(), ranks.end(), 0);
    if (!is_plain) std::ranges::shuffle(ranks, random);
    const auto own = static_cast<int>(std::ranges::find(ranks, runtime().rank()) - ranks.begin());
    if (!is_plain) array.ranks.assign(ranks.begin(), ranks.begin() + grid.rows * grid.cols);
    if (own < grid.rows * grid.cols) {
      rows_ = own_indices(array.rows, own / grid.cols);
      cols_ = own_indices(array.cols, own % grid.cols);
    }
    array.leading_dimension = std::ssize(rows_) + 1;
    local_ = laid_out(part);
    array.local = local_.data();
  }

  /// Whether this rank's array is that of a matrix with this part.
  [[nodiscard]] testing::AssertionResult holds(const Plain& part, double tolerance = 0) const {
    const std::vector<T> expected = laid_out(part);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      if (!(std::abs(local_[k] - expected[k]) <= (expected[k] == T(7) ? 0 : tolerance)))
        return testing::AssertionFailure() << "entry " << k << " is " << local_[k] << ", not " << expected[k];
    }
    return testing::AssertionSuccess();
  }
  [[nodiscard]] testing::AssertionResult is_unchanged() const { return holds(part_); }

  BlockCyclic<T> array;

 private:
  /// By dealing them one at a time. They count from the part's first, and some lie beyond its last.
  static std::vector<Index> own_indices(const CyclicAxis& axis, int own) {
    std::vector<Index> indices;
    int place = axis.source;
    for (Index index = 0, rest = axis.first_block; index < axis.start + axis.size + 3; ++index) {
      if (place == own) indices.push_back(index - axis.start);
      if (--rest == 0) std::tie(place, rest) = std::pair{(place + 1) % axis.places, axis.block};
    }
    return indices;
  }

  [[nodiscard]] std::vector<T> laid_out(const Plain& part) const {
    std::vector<T> local(array.leading_dimension * cols_.size(), T(7));
    for (Index j = 0; j < std::ssize(cols_); ++j) {
      for (Index i = 0; i < std::ssize(rows_); ++i) {
        if (rows_[i] < 0 || rows_[i] >= part.rows || cols_[j] < 0 || cols_[j] >= part.cols) continue;
        local[i + j * array.leading_dimension] = detail::scalar_cast<T>(part(rows_[i], cols_[j]));
      }
    }
    return local;
  }

  Plain part_;
  std::vector<Index> rows_;
  std::vector<Index> cols_;
  std::vector<T> local_;
};

TEST(BlockCyclicCopy, MovesAPartOrItsTriangleAndNothingElse) {
  std::mt19937 random(1);
  const std::vector<Grid> grids = all_grids();
  for (int trial = 0; trial < 24; ++trial) {
    const std::optional<Triangle> triangle = trial % 3 == 2 ? std::nullopt : std::optional(Triangle(trial % 3));
    const auto merged = [&](const Plain& inside, const Plain& outside) {
      return triangle ? triangle_of(inside, *triangle) + (outside - triangle_of(outside, *triangle)) : inside;
    };
    const Plain first = random_plain<float>(trial == 0 ? 0 : 1 + random() % 19, 1 + random() % 19, 1);
    const Plain second = random_plain<float>(first.rows, first.cols, 2);
    const Layout layout{3 + trial % 7, grids[random() % grids.size()]};
    const Dealt<float> dealt(first, grids[trial % grids.size()], random);
    Matrix<float> tiled = second.as<float>(layout);
    copy(dealt.array, tiled, triangle);
    EXPECT_EQ(Plain(tiled).entries, merged(first, second).entries) << trial;
    EXPECT_TRUE(dealt.is_unchanged()) << trial;
    copy(second.as<float>(layout), dealt.array, triangle);
    EXPECT_TRUE(dealt.holds(merged(second, first))) << trial;
  }
}

TEST(BlockCyclicCopy, ABorrowedMatrixKeepsSomeTilesInTheArray) {
  std::mt19937 random(3);
  const std::vector<Grid> grids = all_grids();
  for (int trial = 0; trial < 8; ++trial) {
    const Plain a = random_plain<float>(trial == 7 ? 0 : 33 - trial, trial == 6 ? 2 : 29 + trial, 1);
    const Dealt<float> dealt(a, grids[trial % grids.size()], random, trial == 0);
    Matrix<float> tiled = borrow(runtime(), dealt.array, {5, grids[trial / 2 % grids.size()]});
    EXPECT_EQ(Plain(tiled).entries, a.entries) << trial;
    EXPECT_TRUE(trial > 0 || runtime().rank() > 0 || !dealt.is_unchanged());
    scale(2, tiled);
    give_back(std::move(tiled), dealt.array);
    EXPECT_TRUE(dealt.holds(2.0 * a)) << trial;
  }
}

TEST(BlockCyclicGemm, MultipliesInPlaceOrThroughCopies) {
  std::mt19937 random(2);
  const std::vector<Grid> grids = all_grids();
  for (int trial = 0; trial < 36; ++trial) {
    const auto op_a = static_cast<Op>(trial % 3);
    const auto op_b = static_cast<Op>(trial / 3 % 3);
    const auto size = [&] { return static_cast<Index>(4 + random() % 15); };
    const Plain a = random_plain<Number>(size(), trial == 7 ? 0 : trial % 8 == 4 ? 90 : size(), 1);
    const Plain b = random_plain<Number>(a.cols, size(), 2);
    const Plain old = random_plain<Number>(a.rows, b.cols, 3);
    const Number alpha = trial == 11 ? 0 : Number(2, -1);
    const Number beta = trial % 5 == 0 ? 0 : Number(0.5, 1);
    const Grid grid = grids[random() % grids.size()];
    const Dealt<Number> left((alpha == 0.0 ? NAN * a : a).under(op_a), grid, random, trial % 2 == 0);
    const Dealt<Number> right(b.under(op_b), grid, random, trial % 4 != 3);
    const Dealt<Number> result(beta == 0.0 ? NAN * old : old, grid, random, trial % 2 == 0);
    gemm(runtime(), alpha, left.array, op_a, right.array, op_b, beta, result.array, trial % 9 == 8 ? 0 : 8);
    EXPECT_TRUE(result.holds(alpha * (a * b) + beta * old, 1e-12)) << trial;
    EXPECT_TRUE(right.is_unchanged()) << trial;
    runtime().wait();
  }
}

TEST(BlockCyclicShapes, AreChecked) {
  std::vector<double> local(16);
  Matrix<double> tiled(runtime(), 4, 4);
  const BlockCyclic<double> sound{local.data(), 4, {4}, {4}};
  const auto copying = [&](const BlockCyclic<double>& array) { return [&, array] { copy(array, tiled); }; };
  EXPECT_THAT(copying({local.data(), 4, {3}, {4}}), throws("between 3x4 entries"));
  EXPECT_THAT(copying({local.data(), 3, {4}, {4}}), throws("leading dimension from 4"));
  EXPECT_THAT(copying({nullptr, 4, {4}, {4}}), throws("gave no array"));
  EXPECT_THAT(copying({local.data(), 4, {4, 0}, {4}}), throws("blocks cannot have 0 rows"));
  EXPECT_THAT(copying({local.data(), 4, {4}, {4, 1, 1, 1}}), throws("at place 1 of a grid with 1 columns"));
  EXPECT_THAT(copying({local.data(), 4, {4}, {4, 1, 1, 0, -1}}), throws("4 columns from -1"));
  EXPECT_THAT(copying({local.data(), 4, {4, 1, 99}, {4}}), throws("99x1 grid does not fit"));
  EXPECT_THAT(copying({local.data(), 4, {4}, {4}, {99}}), throws("different ranks below"));
  EXPECT_THAT(
      [&] {
        gemm(runtime(), 1, sound, Op::none, {local.data(), 4, {3}, {4}}, Op::none, 0, sound);
      },
      throws("cannot multiply 4x4 by 3x4"));
}

}  // namespace
}  // namespace startile::test
