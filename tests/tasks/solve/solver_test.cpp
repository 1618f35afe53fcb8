#include "tests/sparse.hpp"

namespace startile::test {
namespace {

constexpr Index order = 40;

template <class T>
class ReusedSolver : public testing::Test {
 protected:
  static constexpr double rtol = sizeof(detail::Real<T>) == sizeof(float) ? 1e-5 : 1e-8;

  /// With b and x cut in two ways.
  void expect_solves(Solver<T>& solver, const Plain& a, Index seed) {
    const Plain b = random_plain<T>(order, seed, seed);
    Matrix<T> x(runtime(), order, seed, {16});
    EXPECT_EQ(solver.solve(b.as<T>({25}), x).status, Status::converged);
    EXPECT_TRUE(is_near(a * Plain(x), b, 1.2 * rtol));
    EXPECT_EQ(solver.solve(b.as<T>({25}), x).iterations, 0);
  }

  const Plain first = random_sparse<T>(order, Shape::banded).dense();
  const Plain second = 3.0 * first;
};
TYPED_TEST_SUITE(ReusedSolver, Scalars, );

TYPED_TEST(ReusedSolver, SolvesAgainAndTakesNewValues) {
  using T = TypeParam;
  Solver<T> sparse(Entries(this->first).as<T>(14), {}, Preconditioner::ic0);
  this->expect_solves(sparse, this->first, 1);
  sparse.update(Entries(this->second).as<T>(14));
  this->expect_solves(sparse, this->second, 2);

  Matrix<T> a = this->first.template as<T>({20});
  Solver dense(a);
  this->expect_solves(dense, this->first, 1);
  axpy(2, a, a);
  dense.update(a);
  this->expect_solves(dense, this->second, 1);
}

TEST(Solver, WorksInPlaceWithTheBitsOfCg) {
  const SparseMatrix<double> a = random_sparse<double>(order, Shape::scattered).as<double>(9);
  const Matrix<double> given = random_plain<double>(order, 1, 1).as<double>({7});
  Matrix<double> expected(runtime(), order, 1);
  cg(a, given, expected);
  Matrix<double> b = make_vector(a);
  Matrix<double> x = make_vector(a);
  copy(given, b);
  Solver(a, {.method = Method::cg}, Preconditioner::jacobi).solve(b, x);
  EXPECT_EQ(x.gather(), expected.gather());
}

TEST(Solver, ACallbackOnOneRankStopsItAtThatIteration) {
  const Plain a = random_sparse<double>(order, Shape::scattered).dense();
  const Plain b = random_plain<double>(order, 2, 1);
  for (const auto& [variant, tile] :
       {std::pair{CgVariant::classic, 64}, {CgVariant::single_reduction, 9}, {CgVariant::pipelined, 16}}) {
    const Matrix<double> dense = a.as<double>({tile});
    Matrix<double> expected(runtime(), order, 2);
    cg(dense, b.as<double>({}), expected, {.max_iterations = 3, .variant = variant});
    std::vector<Index> heard;
    const auto stop = [&](Index /*column*/, Index iteration, double /*residual*/) {
      heard.push_back(iteration);
      return iteration == 3 && runtime().rank() == runtime().ranks() - 1;
    };
    Matrix<double> x(runtime(), order, 2);
    const SolveResult result = cg(dense, b.as<double>({}), x, {.variant = variant, .stop = stop});
    EXPECT_EQ(to_string(result.status), "stopped");
    EXPECT_THAT(heard, testing::ElementsAre(0, 1, 2, 3, 0, 1, 2, 3));
    EXPECT_EQ(x.gather(), expected.gather());
    EXPECT_EQ(cgls(dense, b.as<double>({}), x, {.stop = stop}).status, Status::stopped);
  }
}

TEST(Solver, WhatTheCallbackThrowsReachesEveryRank) {
  const auto stop = [](Index /*column*/, Index iteration, double /*residual*/) {
    return iteration == 2 && runtime().rank() == 0 ? throw InputError("enough") : false;
  };
  Solver solver(random_sparse<double>(order, Shape::scattered).as<double>(9), {.stop = stop, .method = Method::cg});
  Matrix<double> x(runtime(), order, 1);
  EXPECT_THAT([&] { solver.solve(Plain(order, 1, 1).as<double>({}), x); }, throws<InputError>("enough"));
}

TEST(Solver, ForLeastSquaresMayUseItsMatrixUp) {
  const Plain a = random_plain<double>(order, 7, 1);
  LeastSquaresSolver solver(a.as<double>({9}));
  for (const Index seed : {2, 3}) {
    const Plain expected = random_plain<double>(7, 2, seed);
    Matrix<double> x(runtime(), 7, 2);
    EXPECT_EQ(solver.solve((a * expected).as<double>(), x).status, Status::converged);
    EXPECT_TRUE(is_near(Plain(x), expected, 1e-6));
  }
  EXPECT_EQ(solver.summary().bytes_per_iteration, order * 7 * sizeof(double));
}

TEST(Solver, PreconditionsAnotherSolve) {
  const Entries entries = random_sparse<double>(order, Shape::banded);
  const SparseMatrix<double> a = entries.as<double>(15);
  const Plain b = random_plain<double>(order, 1, 1);
  Solver<double> inner(a, {.rtol = 1e-13});
  Matrix<double> x(runtime(), order, 1, {11});
  EXPECT_EQ(cg(a, b.as<double>({11}), x, {}, &inner).iterations, 1);
  EXPECT_TRUE(is_near(entries * Plain(x), b, 1e-8));
}

TEST(Solver, BuiltInPreconditionersAreOperatorsToo) {
  const Plain a = random_sparse<double>(order, Shape::banded).dense();
  const Matrix<double> b = random_plain<double>(order, 1, 1).as<double>({11});
  const auto compare = [&](const auto& make, Preconditioner kind) {
    const std::unique_ptr<Operator<double>> m = make_preconditioner(make(), kind);
    Matrix<double> x(runtime(), order, 1);
    Matrix<double> y(runtime(), order, 1);
    cg(make(), b, x, {.fixed_iterations = 3}, kind);
    cg(make(), b, y, {.fixed_iterations = 3}, m.get());
    EXPECT_TRUE(is_near(Plain(y), Plain(x), 1e-13));
  };
  for (const auto kind : {Preconditioner::none, Preconditioner::jacobi, Preconditioner::sgs, Preconditioner::ic0}) {
    compare([&] { return a.as<double>({20}); }, kind);
    compare([&] { return Entries(a).as<double>(20); }, kind);
  }
}

TEST(Solver, GivesAPreconditionerVectorsLikeTheRightHandSide) {
  const Index rows = runtime().rank() == 0 ? order : 0;
  std::vector<double> ones(rows, 1);
  LocalOperator<double> identity([&](std::span<const double> r, std::span<double> z) {
    EXPECT_EQ(std::ssize(r), rows);
    std::ranges::copy(r, z.begin());
  });
  const SparseMatrix<double> a = random_sparse<double>(order, Shape::banded).as<double>(7);
  Matrix<double> x = make_vector(a);
  EXPECT_EQ(cg(a, Matrix<double>::wrap_rows(runtime(), ones.data(), rows), x, {}, &identity).status, Status::converged);
}

TEST(Solver, NamesWhatIsUnfitAndRecovers) {
  const SparseMatrix<double> good = Entries(Plain{{2, 1}, {1, 3}}).as<double>(1);
  const SparseMatrix<double> bad = Entries(Plain{{1, 2}, {0, 1}}).as<double>(1);
  const Matrix<double> b = column({3, 4}).as<double>();
  Matrix<double> x(runtime(), 2, 1);
  Solver solver(bad, {.method = Method::cg});
  EXPECT_EQ(solver.solve(b, x).status, Status::not_symmetric);
  EXPECT_THAT([&] { solver.apply(b, x); }, throws("not symmetric"));
  EXPECT_THAT([&] { make_preconditioner(bad, Preconditioner::ic0); }, throws("not symmetric"));
  EXPECT_THAT([&] { Solver<double>(good, {.mixed_precision = true}, &solver); }, throws("mixed precision"));
  solver.update(good);
  EXPECT_THAT([&] { solver.update(Entries(3).as<double>(1)); }, throws("for a matrix of 2x2, not 3x3"));
  solver.apply(b, x);
  EXPECT_TRUE(is_near(Plain(x), column({1, 1}), 1e-14));
}

TEST(Solver, ShowsTheSolutionSoFarToItsCallback) {
  const Entries a = random_sparse<double>(order, Shape::scattered);
  const Plain b = random_plain<double>(order, 1, 1);
  for (SolveOptions options : {SolveOptions{.reorder = Ordering::rcm, .method = Method::cg},
                               SolveOptions{.mixed_precision = true, .method = Method::cg},
                               SolveOptions{.method = Method::minres}, SolveOptions{.method = Method::bicgstab}}) {
    std::optional<Solver<double>> solver;
    Matrix<double> seen(runtime(), order, 1, {7});
    Index calls = 0;
    options.stop = [&](Index /*column*/, Index /*iteration*/, double residual) {
      solver->solution_so_far(seen);
      const double found = norm((b - a * Plain(seen)).as<double>()) / norm(b.as<double>());
      EXPECT_NEAR(found, residual, 1e-3 * residual + (options.mixed_precision ? 1e-6 : 1e-14));
      return ++calls < 0;
    };
    solver.emplace(a.as<double>(9), options, Preconditioner::none);
    Matrix<double> x = random_plain<double>(order, 1, 2).as<double>();
    const SolveResult result = solver->solve(b.as<double>(), x);
    EXPECT_EQ(calls, result.iterations + 1);
    EXPECT_TRUE(is_near(Plain(seen), Plain(x), 1e-14));
    EXPECT_THAT([&] { solver->solution_so_far(seen); }, throws("only while"));
  }
}

TEST(Solver, GivesTheDeterminantOfSparseFactors) {
  if (!has_direct_method) GTEST_SKIP() << "this build lacks MUMPS";
  for (const auto& [a, determinant] : {std::pair{Plain({{0, 2, 0}, {3, 1, 0}, {0, 1, 5}}), Number(-30)},
                                       std::pair{Plain({{-2, 1, 0}, {1, -2, 1}, {0, 1, -2}}), Number(-4)},
                                       std::pair{Plain({{Number(0, 2), 1}, {0, 3}}), Number(0, 6)}}) {
    const SolverSummary summary = Solver(Entries(a).as<Number>(0), {.method = Method::direct}).summary();
    const Number found = summary.determinant_sign * std::exp(summary.log_determinant.value_or(NAN));
    EXPECT_NEAR(std::abs(found - determinant), 0, 1e-13) << found;
  }
}

}  // namespace
}  // namespace startile::test
