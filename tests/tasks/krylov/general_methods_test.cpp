#include "tests/sparse.hpp"

namespace startile::test {
namespace {

constexpr Index general_order = 60;

/// Hermitian and indefinite for MINRES, and unsymmetric for the others.
template <Scalar T>
Entries system_for(Method method) {
  Entries a = random_sparse<T>(general_order, Shape::banded);
  for (auto& [place, value] : a.values) {
    const auto [i, j] = place;
    if (method == Method::minres && i == j && i % 3 == 0) value = -value;
    if (method != Method::minres && i < j) value *= -0.5;
  }
  return a;
}

constexpr std::array general_methods{Method::minres, Method::gmres, Method::bicgstab};

template <class T>
class GeneralMethods : public testing::Test {
 protected:
  static void expect_solves(Solver<T>& solver, const Entries& a, Method method) {
    SCOPED_TRACE(std::string(to_string(method)) + " with " + std::string(to_string(solver.summary().preconditioner)));
    const Plain b = random_plain<T>(general_order, 2, 1);
    Matrix<T> x(runtime(), general_order, 2, {16});
    const SolveResult result = solver.solve(b.as<T>({25}), x);
    EXPECT_EQ(result.status, Status::converged) << result.message;
    EXPECT_EQ(solver.summary().method, method);
    EXPECT_TRUE(is_near(a * Plain(x), b, 1.2 * default_rtol<T>));
  }
};
TYPED_TEST_SUITE(GeneralMethods, Scalars, );

TYPED_TEST(GeneralMethods, SolveDenseAndSparseSystemsWithEachPreconditioner) {
  using T = TypeParam;
  using enum Preconditioner;
  for (const Method method : general_methods) {
    const Entries a = system_for<T>(method);
    const Matrix<T> dense = a.dense().template as<T>({32});
    for (const Preconditioner kind : {none, jacobi, sgs, ilu0}) {
      Solver<T> of_sparse(a.as<T>(32), {.method = method, .restart = 7}, kind);
      this->expect_solves(of_sparse, a, method);
      if (kind == none || kind == sgs) continue;
      Solver<T> of_dense(dense, {.method = method}, kind);
      this->expect_solves(of_dense, a, method);
    }
  }
}

template <Scalar T>
class ProductWith final : public Operator<T> {
 public:
  explicit ProductWith(const Entries& a) : a_(a.as<T>(32)) {}
  void apply(const Matrix<T>& x, Matrix<T>& y) override { multiply(a_, x, y); }

 private:
  SparseMatrix<T> a_;
};

TYPED_TEST(GeneralMethods, SolveWithAnOperator) {
  using T = TypeParam;
  for (const Method method : general_methods) {
    const Entries a = system_for<T>(method);
    ProductWith<T> product(a);
    Solver<T> solver(product, {.method = method});
    this->expect_solves(solver, a, method);
  }
}

TYPED_TEST(GeneralMethods, TheDirectMethodSolvesAgainAndTakesNewValues) {
  using T = TypeParam;
  if (!has_direct_method) GTEST_SKIP() << "this build has no MUMPS";
  Solver<T> solver(system_for<T>(Method::minres).template as<T>(32), {.method = Method::direct});
  this->expect_solves(solver, system_for<T>(Method::minres), Method::direct);
  for (const Entries& a : {system_for<T>(Method::gmres), Entries(2.0 * system_for<T>(Method::gmres).dense()),
                           random_sparse<T>(general_order, Shape::scattered)}) {
    solver.update(a.as<T>(32));
    this->expect_solves(solver, a, Method::direct);
    this->expect_solves(solver, a, Method::direct);
  }
}

TEST(Gmres, TakesAPreconditionerThatChanges) {
  const Entries entries = system_for<double>(Method::gmres);
  const SparseMatrix<double> a = entries.as<double>(32);
  const Plain b = random_plain<double>(general_order, 1, 1);
  Solver<double> rough(a, {.rtol = 0.05, .method = Method::bicgstab}, Preconditioner::none);
  Matrix<double> x(runtime(), general_order, 1);
  const SolveResult result = Solver<double>(a, {.method = Method::gmres}, &rough).solve(b.as<double>(), x);
  EXPECT_LE(result.iterations, 7);  // each gains at least the factor of 20 that the inner solve does
  EXPECT_TRUE(is_near(entries * Plain(x), b, 1.2e-8));
}

TEST(Gmres, KeepsItsBasisOrthogonalOnAnIllConditionedMatrix) {
  Plain a(general_order, general_order);
  for (Index i = 0; i < general_order; ++i) a(i, (i + 1) % general_order) = 1e-3, a(i, i) = std::pow(1.3, i);
  const Plain turn = random_plain<double>(general_order, general_order, 1);
  const Matrix<double> mixed = (turn * a).as<double>({32});
  Matrix<double> x(runtime(), general_order, 1);
  const SolveResult result = solve(mixed, Plain(general_order, 1, 1).as<double>(), x,
                                   {.method = Method::gmres, .restart = general_order}, Preconditioner::none);
  EXPECT_EQ(result.status, Status::converged);
  EXPECT_LE(result.iterations, general_order);
}

TEST(Ilu0, IsExactForATridiagonalMatrixInOneBlock) {
  Plain a(general_order, general_order);
  for (Index i = 0; i < general_order; ++i) a(i, i) = {2, 1};
  for (Index i = 1; i < general_order; ++i) a(i, i - 1) = {-1.5, 0.25}, a(i - 1, i) = -0.5;
  const Plain expected = random_plain<Number>(general_order, 1, 1);
  Matrix<Number> x(runtime(), general_order, 1);
  make_preconditioner(Entries(a).as<Number>(general_order), Preconditioner::ilu0)
      ->apply((a * expected).as<Number>(), x);
  EXPECT_TRUE(is_near(Plain(x), expected, 1e-14));
}

TEST(Solve, ACallbackStopsEachMethodAtItsIteration) {
  for (const Method method : general_methods) {
    const SparseMatrix<double> a = system_for<double>(method).as<double>(32);
    const Matrix<double> b = Plain(general_order, 1, 1).as<double>();
    std::vector<HistoryEntry> history;
    const auto stop = [](Index /*column*/, Index iteration, double /*residual*/) { return iteration == 5; };
    Matrix<double> x(runtime(), general_order, 1);
    const SolveResult result =
        solve(a, b, x, {.stop = stop, .history = &history, .method = method, .restart = 3}, Preconditioner::jacobi);
    EXPECT_EQ(result.status, Status::stopped);
    ASSERT_EQ(history.size(), 6);
    EXPECT_EQ(history.back().iteration, 5);
    EXPECT_NEAR(history.back().relative_residual / result.relative_residual, 1, 1e-6);
  }
}

TEST(Solve, GivesTheSameBitsWhateverTheRanksAndWorkers) {
  const auto solutions = [](const Settings& settings) {
    const Runtime own(settings);
    std::vector<std::vector<Number>> found;
    for (const Method method : {Method::minres, Method::gmres, Method::bicgstab, Method::automatic}) {
      for (const Preconditioner kind : {Preconditioner::ilu0, Preconditioner::automatic}) {
        Matrix<Number> x(own, general_order, 1);
        solve(system_for<Number>(method).as<Number>(13, own),
              random_plain<Number>(general_order, 1, 1).as<Number>({}, own), x, {.method = method, .restart = 9}, kind);
        found.push_back(x.gather());
      }
    }
    return found;
  };
  stop_runtime();
  const auto alone = solutions({MPI_COMM_SELF, 1, 0, "eager"});
  EXPECT_TRUE(solutions({MPI_COMM_WORLD, 2, 0, "random"}) == alone);
}

}  // namespace
}  // namespace startile::test
