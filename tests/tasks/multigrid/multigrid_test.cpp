#include "tasks/sparse/sparse_symmetry.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

/// On a square of cells that is held at zero along one side. conductivity(x, y) is of the faces before a cell.
template <class Conductivity>
Entries diffusion(Index edge, Conductivity conductivity) {
  Entries a(edge * edge);
  for (Index i = 0; i < a.n; ++i) {
    const double k = conductivity(i % edge, i / edge);
    if (i < edge) a.values[{i, i}] += k;
    for (const Index j : {i % edge > 0 ? i - 1 : -1, i - edge}) {
      if (j < 0) continue;
      a.values[{i, j}] = a.values[{j, i}] = -k;
      for (const Index end : {i, j}) a.values[{end, end}] += k;
    }
  }
  return a;
}

double patchy(Index x, Index y) { return static_cast<double>(1 + (x * 7 + y * y * 3) % 5); }

/// Solves for a known x, judges by the residual, and returns the iterations.
template <Scalar T>
Index iterations_of(Solver<T>& solver, const Entries& a) {
  const Plain b = a * random_plain<T>(a.n, 1, 1);
  Matrix<T> x(runtime(), a.n, 1);
  const SolveResult result = solver.solve(b.as<T>(), x);
  EXPECT_EQ(result.status, Status::converged) << result.message;
  EXPECT_TRUE(is_near(a * Plain(x), b, 1.1 * default_rtol<T>));
  return result.iterations;
}

template <Scalar T>
Index multigrid_iterations(const Entries& a, Index tile, const MultigridOptions<T>& options = {},
                           const SolveOptions& limits = {}) {
  Solver<T> solver(a.as<T>(tile), limits, Preconditioner::amg, options);
  return iterations_of(solver, a);
}

template <class T>
class AlgebraicMultigrid : public testing::Test {};
TYPED_TEST_SUITE(AlgebraicMultigrid, Scalars, );

TYPED_TEST(AlgebraicMultigrid, SolvesDiffusionInFewIterationsWithEachVariant) {
  const Entries a = diffusion(40, patchy);
  for (const CgVariant variant : {CgVariant::classic, CgVariant::single_reduction, CgVariant::pipelined}) {
    EXPECT_LE(multigrid_iterations<TypeParam>(a, variant == CgVariant::classic ? 333 : 0, {}, {.variant = variant}),
              16);
  }
}

TYPED_TEST(AlgebraicMultigrid, IsAHermitianOperatorForAnyLayoutAndSize) {
  using T = TypeParam;
  const Entries a = diffusion(30, patchy);
  Multigrid<T> cycle(a.as<T>(200));
  const Plain r = random_plain<T>(a.n, 2, 1);
  Matrix<T> z(runtime(), a.n, 2, {77});
  cycle.apply(r.as<T>({128}), z);
  const Plain once(z);
  const Plain products = r.under(Op::adjoint) * once;
  EXPECT_TRUE(is_near(products, products.under(Op::adjoint), 1e-4));
  EXPECT_GT(products(0, 0).real(), 0);
  const double tiny = std::sqrt(std::numeric_limits<detail::Real<T>>::min());
  cycle.apply((tiny * r).template as<T>(), z);
  EXPECT_TRUE(is_near(1 / tiny * Plain(z), once, 1e-6));

  Solver<T> solver(a.as<T>(0), {}, &cycle);
  EXPECT_LE(iterations_of(solver, a), 16);
  EXPECT_THAT([&] { cycle.apply(z, z); }, throws("two matrices of 900 rows"));
}

TEST(MultigridLevels, DoNotDependOnTheBlocks) {
  const Entries a = diffusion(48, patchy);
  const std::vector<MultigridLevel> whole = Multigrid<double>(a.as<double>(a.n)).levels();
  const std::vector<MultigridLevel> cut = Multigrid<double>(a.as<double>(31)).levels();
  ASSERT_GE(whole.size(), 3);
  ASSERT_EQ(cut.size(), whole.size());
  for (std::size_t k = 0; k < cut.size(); ++k)
    EXPECT_EQ(std::tie(cut[k].rows, cut[k].nonzeros), std::tie(whole[k].rows, whole[k].nonzeros));
  EXPECT_EQ(std::pair(cut.front().blocks, cut.back().blocks), std::pair(Index{75}, Index{1}));
  EXPECT_THAT(operator_complexity(cut), testing::AllOf(testing::Gt(1.1), testing::Lt(2)));
}

TEST(MultigridModes, AComplexVectorUndoesRandomPhases) {
  Entries a = diffusion(40, patchy);
  Plain phases = random_plain<Number>(a.n, 1, 2);
  for (Number& phase : phases.entries) phase /= std::abs(phase);
  for (auto& [place, value] : a.values) {
    if (place.first > place.second)
      a.values[{place.second, place.first}] =
          std::conj(value *= phases(place.first, 0) * std::conj(phases(place.second, 0)));
  }
  const Matrix<Number> vector = phases.as<Number>({100});
  EXPECT_LE(multigrid_iterations<Number>(a, 500, {.near_null_space = &vector}), 22);
  EXPECT_GE(multigrid_iterations<Number>(a, 500), 44);
}

/// Bars on a grid and its diagonals, clamped at one end, with the nodes in a scattered order.
std::pair<Entries, Plain> truss(Index length, Index height) {
  Entries a(2 * length * height);
  Plain points(length * height, 2);
  const auto number = [&](Index x, Index y) { return (x * height + y) * 7 % points.rows; };
  for (Index x = 0; x < length; ++x) {
    for (Index y = 0; y < height; ++y) {
      const Index i = number(x, y);
      points(i, 0) = 1e6 + static_cast<double>(x);
      points(i, 1) = static_cast<double>(y);
      for (const auto& [dx, dy] : {std::pair{-1, 0}, {0, -1}, {-1, -1}, {-1, 1}}) {
        for (int k = 0; k < 4 && y + dy >= 0 && y + dy < height; ++k) {
          const double stiffness = patchy(x, y) * (k / 2 == 0 ? dx : dy) * (k % 2 == 0 ? dx : dy);
          a.values[{2 * i + k / 2, 2 * i + k % 2}] += stiffness;
          if (x + dx < 0) continue;
          const Index j = number(x + dx, y + dy);
          a.values[{2 * j + k / 2, 2 * j + k % 2}] += stiffness;
          a.values[{2 * i + k / 2, 2 * j + k % 2}] = a.values[{2 * j + k / 2, 2 * i + k % 2}] = -stiffness;
        }
      }
    }
  }
  return {a, points};
}

TEST(MultigridModes, CoordinatesGiveRotationsWhereverBlocksAreCut) {
  const auto [a, points] = truss(100, 12);
  const Matrix<double> coordinates = points.as<double>({50});
  const Index with_rotations = multigrid_iterations<double>(a, 301, {.coordinates = &coordinates});
  const Index with_translations = multigrid_iterations<double>(a, 301, {.block_size = 2});
  EXPECT_LE(with_rotations, 30);
  EXPECT_GE(with_translations, with_rotations + 10);
  EXPECT_EQ(multigrid_iterations<double>(a, 301), with_translations);  // the pattern shows the nodes
  EXPECT_LE(multigrid_iterations<double>(a, 301, {.coordinates = &coordinates}, {.reorder = Ordering::rcm}), 30);
}

TEST(MultigridUpdates, KeepWhatTheyCan) {
  const Entries a = diffusion(40, patchy);
  Solver<double> solver(a.as<double>(333), {.reorder = Ordering::rcm}, Preconditioner::amg);
  const Index first = iterations_of(solver, a);
  const auto coarse_rows = [&] { return solver.summary().levels.at(1).rows; };
  const Index aggregates = coarse_rows();
  const auto updated = [&](const Entries& next) {
    return solver.update(next.as<double>(333)), iterations_of(solver, next);
  };

  EXPECT_LE(updated(diffusion(40, [](Index x, Index y) { return 1e6 * patchy(x, y) * (x < 20 ? 1.5 : 1); })),
            first + 3);
  EXPECT_LE(
      updated(diffusion(40, [](Index x, Index y) { return patchy(x, y) * std::exp(0.3 * static_cast<double>(x)); })),
      3 * first / 2);
  EXPECT_EQ(coarse_rows(), aggregates);

  // These aggregates do not suit a chessboard, which the solve shows, so the next update makes new ones.
  const Entries board = diffusion(40, [](Index x, Index y) { return (x / 5 + y / 5) % 2 == 0 ? 1e5 : 1; });
  const Index aged = updated(board);
  EXPECT_EQ(coarse_rows(), aggregates);
  EXPECT_LT(updated(board), aged);
  EXPECT_NE(coarse_rows(), aggregates);

  updated(random_sparse<double>(a.n, Shape::scattered));
  EXPECT_THAT([&] { solver.update(diffusion(3, patchy).as<double>(0)); }, throws("1600x1600"));
}

TEST(MultigridUpdates, FollowADiagonalThatStopsDominating) {
  const Entries hard = diffusion(70, patchy);
  const auto shifted = [&](double shift) {
    Entries a = hard;
    for (Index i = 0; i < a.n; ++i) a.values[{i, i}] += shift;
    return a.as<double>(0);
  };
  for (const Preconditioner kind : {Preconditioner::amg, Preconditioner::automatic}) {
    Solver<double> solver(shifted(1000), {.method = Method::cg}, kind);
    solver.update(hard.as<double>(0));
    EXPECT_LE(iterations_of(solver, hard), 16);

    solver.update(shifted(-0.02));
    Matrix<double> x(runtime(), hard.n, 1);
    EXPECT_EQ(solver.solve(Plain(hard.n, 1, 1).as<double>(), x).status, Status::not_positive_definite);
    for (int again = 0; again < 2; ++again) {
      solver.update(hard.as<double>(0));
      EXPECT_LE(iterations_of(solver, hard), 20);
    }
  }
}

TEST(MultigridUpdates, SeeAStoredZeroOnTheDiagonalAsAnotherPattern) {
  Entries a = diffusion(20, patchy);
  a.cols = ++a.n;
  Entries stored = a;
  stored.values[{400, 400}] = 0;
  detail::Buffer<double> diagonal;
  EXPECT_NE(examine(a.as<double>(0).blocks(), diagonal, false).pattern,
            examine(stored.as<double>(0).blocks(), diagonal, false).pattern);
}

TEST(MultigridUpdates, KeepTheOperatorAnApproximateInverse) {
  Multigrid<double> cycle(diffusion(20, patchy).as<double>(0));
  const Matrix<double> r = random_plain<double>(400, 1, 1).as<double>();
  Matrix<double> z(runtime(), 400, 1);
  cycle.apply(r, z);
  const Plain before(z);
  cycle.update(diffusion(20, [](Index x, Index y) { return 10 * patchy(x, y); }).as<double>(0));
  cycle.apply(r, z);
  EXPECT_TRUE(is_near(Plain(z), 0.1 * before, 1e-12));
}

TEST(MultigridInputs, ThatDoNotFitAreRefused) {
  const SparseMatrix<double> a = diffusion(4, patchy).as<double>(5);
  const auto with_points = [&](const Plain& points, int block_size = 0) {
    return [&a, points, block_size] {
      const Matrix<double> given = points.as<double>();
      const Multigrid<double> cycle(a, {.block_size = block_size, .coordinates = &given});
    };
  };
  const auto with_vectors = [&](const Plain& vectors) {
    return [&a, vectors] {
      const Matrix<double> given = vectors.as<double>();
      const Multigrid<double> cycle(a, {.near_null_space = &given});
    };
  };
  EXPECT_THAT(with_points(Plain(5, 2, 1)), throws("of 5 nodes, but A has 16 rows"));
  EXPECT_THAT(with_points(Plain(0, 2)), throws("of 0 nodes"));
  EXPECT_THAT(with_points(Plain(8, 2, 1), 4), throws("not 4 for each"));
  EXPECT_THAT(with_points(Plain(2, 8, 1)), throws("are 2x8, but need a row for each node"));
  EXPECT_THAT(with_points(Plain(8, 2, NAN)), throws("coordinates(1, 1) = nan"));
  EXPECT_THAT(with_points(Plain(8, 2)), throws("all 8 nodes at one point"));
  EXPECT_THAT(with_vectors(Plain(15, 1, 1)), throws("has 15 rows, but A has 16"));
  EXPECT_THAT(with_vectors(Plain(16, 33, 1)), throws("may have 1 to 32"));
  EXPECT_THAT(with_vectors(Plain(16, 1, HUGE_VAL)), throws("near-null space(1, 1) = inf"));
  EXPECT_THAT(with_vectors(Plain(16, 2)), throws("column 1 of the near-null space is all zeros"));
  EXPECT_THAT([&] { Multigrid<double>(a, {.block_size = 3}); }, throws("no multiple of the block size 3"));
  EXPECT_THAT([&] { Multigrid<double>(Entries(Plain{{1, 2}, {0, -1}}).as<double>(0)); }, throws("positive diagonal"));
  EXPECT_THAT([&] { make_preconditioner(a, Preconditioner::automatic); }, throws("name a preconditioner"));
  EXPECT_THAT([&] { make_preconditioner(Plain{{1}}.as<double>(), Preconditioner::amg); },
              throws("needs a sparse matrix"));
}

}  // namespace
}  // namespace startile::test
