
#include "tests/sparse.hpp"
#include "tasks/solve/sparse_system.hpp"
#include "tasks/sparse/sparse_operator.hpp"
#include "tasks/vector/vectors.hpp"
#include "tests/property.hpp"

namespace startile::test {
namespace {

detail::System<double> system_of(const SparseMatrix<double>& a, Preconditioner kind) {
  detail::SparseSetUp<double> set_up({.method = Method::cg});
  set_up.take(a);
  return set_up.system(Method::cg, kind);
}

/// Compares y = A x and xᴴy with the plain ones, and returns how A was stored.
template <Scalar T>
std::string check_operator(const Entries& entries, Index tile, bool hermitian) {
  const SparseMatrix<T> a = entries.as<T>(tile);
  detail::SparseOperator<T> product(a.blocks(), hermitian);
  const Plain values = random_plain<T>(entries.n, 1, 1);
  Matrix<T> x = detail::make_matrix<T>(runtime().context(), a.blocks().tiling);
  Matrix<T> y = detail::vector_like(x);
  x.fill([&](Index i, Index /*j*/) { return detail::scalar_cast<T>(values(i, 0)); });
  detail::set_all<T>(y, NAN);
  detail::Reduction sums(x.tiles());
  product.apply_and_dot(x, y, sums);
  const Plain expected = entries * values;
  EXPECT_TRUE(is_near(Plain(y), expected, 32 * detail::epsilon<T>));  // some rows have hundreds of entries
  const double xy = (values.under(Op::adjoint) * expected)(0, 0).real();
  EXPECT_NEAR(sums.sum().value()[0], xy, 16 * detail::epsilon<T> * xy);
  return product.storage();
}

template <class T>
class SparseProduct : public testing::Test {};
TYPED_TEST_SUITE(SparseProduct, Scalars, );

TYPED_TEST(SparseProduct, IsRightForAnyPatternAndBlocks) {
  check_property(15, [] {
    const int n = draw(1, 700);
    const Entries a = random_sparse<TypeParam>(n, static_cast<Shape>(draw(0, 2)));
    const Index tile = draw(0, 1) == 0 ? n / draw(1, 25) : 0;
    for (const bool hermitian : {true, false}) check_operator<TypeParam>(a, tile, hermitian);
  });
}

TYPED_TEST(SparseProduct, TakesItsFormatFromThePattern) {
  const auto storage = [](Shape shape) {
    return check_operator<TypeParam>(random_sparse<TypeParam>(1001, shape), 0, true);
  };
  EXPECT_EQ(storage(Shape::banded), "diagonals");
  EXPECT_EQ(storage(Shape::clustered), "patches");
  EXPECT_EQ(storage(Shape::scattered), "16-bit slices");
}

TEST(SparseSlices, ReachFartherThanSixteenBits) {
  Entries a = random_sparse<double>(2000, Shape::scattered);
  a.n = a.cols = 70'000;
  for (const auto& [place, value] : std::map(a.values))
    a.values[{a.n - 1 - 30 * place.first, a.n - 1 - 30 * place.second}] = value;
  a.values[{69'001, 3}] = a.values[{3, 69'001}] = 0.125;
  EXPECT_EQ(check_operator<double>(a, a.n, true), "32-bit slices");
}

TEST(Halo, CarriesOnlyWhatIsNeeded) {
  const detail::Tiling vectors{detail::Axis(100 * runtime().ranks(), 100), detail::Axis(),
                               [](Index i, Index) { return static_cast<int>(i); }};
  Matrix<double> x = detail::make_matrix<double>(runtime().context(), vectors);
  x.fill([](Index i, Index /*j*/) { return static_cast<double>(i); });
  const int before = runtime().rank() - 1;
  using Needs = detail::Halo<double>::Needs;
  detail::Halo<double> halo(runtime().context(), vectors, before >= 0 ? Needs{{before, {7, 99}}} : Needs());
  halo.exchange(x.tiles());
  runtime().wait();
  if (before < 0) return;
  halo.received(before).access(detail::Access::read, [&](Block<double> block) {
    EXPECT_THAT(std::vector(block.data, block.data + block.rows),
                testing::ElementsAre(100 * before + 7, 100 * before + 99));
  });
}

TEST(SparseBlocks, AreBalancedByNonzeros) {
  constexpr Index n = 30'000;  // the first tenth of the rows has most of the entries
  std::vector<int> starts{0};
  std::vector<int> columns;
  for (int row = 0; runtime().rank() == 0 && row < n; ++row) {
    for (int col = 0; col < (row < n / 10 ? 200 : 1); ++col) columns.push_back(col);
    starts.push_back(static_cast<int>(columns.size()));
  }
  const SparseMatrix<float> a(runtime(), n, starts, columns, std::vector<float>(columns.size(), 1));
  const detail::Axis& cuts = a.blocks().tiling.rows;
  EXPECT_EQ(a.nonzeros(), 627'000);
  ASSERT_EQ(cuts.count(),
            std::min(runtime().cuda_workers() > 0 ? runtime().cuda_workers() : runtime().cpu_workers(), 4));
  EXPECT_NEAR(cuts.extent(0), cuts.count() == 1 ? n : 867'000 / 208 / cuts.count(), 2);
}

TEST(SparseMatrix, RefusesArraysThatDoNotFit) {
  const auto make = [](const std::vector<int>& starts, const std::vector<int>& columns) {
    return [=] { SparseMatrix<double>(runtime(), 2, starts, columns, std::vector<double>(2)); };
  };
  EXPECT_THAT(make({1, 2}, {0, 1}), throws("begin with 0"));
  EXPECT_THAT(make({0, 3, 2}, {0, 1}), throws("fall"));
  EXPECT_THAT(make({0, 1}, {0, 1}), throws("ends at 1"));
  EXPECT_THAT(make({0, 2}, {0, 2}), throws("column 2"));
}

/// The second difference in one dimension.
Entries chain(Index n) {
  Entries a(n);
  for (Index i = 0; i < n; ++i) {
    a.values[{i, i}] = 2;
    if (i > 0) a.values[{i, i - 1}] = a.values[{i - 1, i}] = -1;
  }
  return a;
}

SolveResult solve(const Entries& a, Index tile, const SolveOptions& options, Preconditioner preconditioner) {
  Matrix<double> x(runtime(), a.n, 1);
  const Plain b = random_plain<double>(a.n, 1, 1);
  SolveResult result = cg(a.as<double>(tile), b.as<double>(), x, options, preconditioner);
  EXPECT_EQ(result.status, Status::converged);
  EXPECT_TRUE(is_near(a * Plain(x), b, 1.1e-8));
  return result;
}

TEST(SparseCg, TakesTheCallersOwnRowsAndVectors) {
  const int rows = runtime().rank() == 1 ? 0 : 5;
  const int top = 5 * (runtime().rank() - (runtime().rank() > 1 ? 1 : 0));
  const int n = 5 * std::max(1, runtime().ranks() - 1);
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
  std::vector<double> b;
  for (int i = top; i < top + rows; ++i) {  // unsorted, with the diagonal in two parts
    for (const auto& [j, value] : {std::pair{i, 1.5}, {i + 1, -1}, {i - 1, -1}, {i, 0.5}}) {
      if (j < 0 || j >= n) continue;
      columns.push_back(j);
      values.push_back(value);
    }
    starts.push_back(static_cast<int>(columns.size()));
    b.push_back(i == n - 1 ? n + 1 : 0);
  }
  std::vector<double> x(rows);
  Matrix<double> solution = Matrix<double>::wrap_rows(runtime(), x.data(), rows);
  const SparseMatrix<double> a(runtime(), n, starts, columns, values, 3);
  EXPECT_EQ(cg(a, Matrix<double>::wrap_rows(runtime(), b.data(), rows), solution).status, Status::converged);
  solution.sync();
  for (int k = 0; k < rows; ++k) EXPECT_NEAR(x[k], top + k + 1, 1e-9);
}

/// diag(1, 2, 3, 1, 2, 3, ...), which is stored nowhere.
class MatrixFree : public Operator<double> {
  void apply(const Matrix<double>& x, Matrix<double>& y) override {
    std::map<Index, double> own;
    x.visit([&](Index i, Index /*j*/, double value) { own[i] = value; });
    y.fill([&](Index i, Index /*j*/) { return static_cast<double>(1 + i % 3) * own.at(i); });
  }
};

TEST(SparseCg, EveryVariantTakesAnOperatorThatWorksOnTheHost) {
  for (const CgVariant variant : {CgVariant::classic, CgVariant::single_reduction, CgVariant::pipelined}) {
    MatrixFree a;
    Matrix<double> x(runtime(), 20, 1, {6});
    const SolveResult result = cg(a, Plain(20, 1, 6).as<double>({6}), x, {.variant = variant});
    EXPECT_EQ(result.iterations, 3);
    EXPECT_NEAR(result.condition_estimate, 3, 1e-9);
    EXPECT_NEAR(x.at(17, 0), 2, 1e-9);
  }
}

TEST(SparseCg, SlowHonestConvergenceIsNotCutShort) {
  constexpr Index n = 2100;
  const SolveResult result = solve(chain(n), 0, {}, Preconditioner::jacobi);
  EXPECT_NEAR(result.iterations, n, 20);
  EXPECT_NEAR(result.condition_estimate * std::pow(std::tan(M_PI / 2 / (n + 1)), 2), 1, 1e-3);
}

TEST(SparseCg, TheVariantsAgreeOverSeveralReplacements) {
  for (const CgVariant variant : {CgVariant::single_reduction, CgVariant::pipelined}) {
    const SolveResult result = solve(chain(170), 60, {.variant = variant}, Preconditioner::jacobi);
    EXPECT_NEAR(result.iterations, 170, 3);
    EXPECT_EQ(result.restarts, 0);
  }
}

TEST(SparseCg, BlockPreconditionersAreWhatTheyClaim) {
  // Without fill IC(0) is exact; each cut then adds a correction of rank two.
  EXPECT_EQ(solve(chain(90), 90, {}, Preconditioner::ic0).iterations, 1);
  EXPECT_LE(solve(chain(90), 30, {}, Preconditioner::ic0).iterations, 5);

  const Plain a{{4, 1, 2}, {1, 8, 3}, {2, 3, 16}};
  const Plain lower{{4, 0, 0}, {1, 8, 0}, {2, 3, 16}};
  const Plain sgs = lower * Plain{{0.25, 0, 0}, {0, 0.125, 0}, {0, 0, 0.0625}} * lower.under(Op::transpose);
  for (const auto& [kind, m] : {std::pair{Preconditioner::sgs, sgs}, {Preconditioner::ic0, a}}) {
    const auto system = system_of(Entries(a).as<double>(3), kind);
    const Matrix<double> r = (m * column({1, -2, 3})).as<double>();
    Matrix<double> z = detail::vector_like(r);
    system.preconditioner->apply(r, z);
    EXPECT_TRUE(is_near(Plain(z), column({1, -2, 3}), 1e-15));
    EXPECT_EQ(system.shift, 0);
  }
}

TEST(SparseCg, IncompleteCholeskyShiftsWhereItBreaksDown) {
  const Entries kershaw(Plain{{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}});
  const double shift = system_of(kershaw.as<double>(4), Preconditioner::ic0).shift;
  EXPECT_THAT(shift, testing::AllOf(testing::Gt(0.1), testing::Lt(0.4)));
  EXPECT_LE(solve(kershaw, 4, {}, Preconditioner::ic0).iterations, 4);
}

TEST(SparseCg, AnyOneEntryOutOfPlaceIsFound) {
  check_property(10, [] {
    Entries a = random_sparse<double>(60, Shape::scattered);
    const Index row = draw(1, 59);
    const Index col = draw(0, static_cast<int>(row) - 1);
    a.values[draw(0, 1) == 0 ? std::pair{row, col} : std::pair{col, row}] += 1e-2;
    Matrix<double> x(runtime(), 60, 1);
    const SolveResult result = cg(a.as<double>(draw(5, 60)), Plain(60, 1, 1).as<double>(), x);
    RC_ASSERT(result.message.starts_with("A is not symmetric: A(" + std::to_string(row + 1) + ", " +
                                         std::to_string(col + 1) + ")"));
  });
}

TEST(SparseCg, TheCheckSeesAWrongSolution) {
  const auto passes = [](double error) {
    return check_solution(chain(2).as<double>(1), column({1, 1}).as<double>(), column({1, 1 + error}).as<double>(),
                          1e-8, 0)
        .passed();
  };
  EXPECT_TRUE(passes(1e-9));
  EXPECT_FALSE(passes(1e-7));
}

}  // namespace
}  // namespace startile::test
