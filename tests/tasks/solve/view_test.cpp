#include "tests/tasks/dense/factor_samples.hpp"

namespace startile::test {
namespace {

template <class T>
class SolverOnAView : public testing::Test {};
using RealAndComplex = testing::Types<double, Number>;
TYPED_TEST_SUITE(SolverOnAView, RealAndComplex, );

/// What a solver makes of A, given as that view of another matrix.
template <Scalar T>
auto solve_through(Op op, const Plain& a, const SolveOptions& options,
                   Preconditioner kind = Preconditioner::automatic) {
  const Matrix<T> stored = a.under(op).template as<T>({4});
  Solver<T> solver(View<T>(stored, op), options, kind);
  Matrix<T> x(runtime(), a.cols, 2);
  const SolveResult result = solver.solve(random_plain<T>(a.rows, 2, 7).template as<T>(), x);
  return std::tuple{Plain(x), result, solver.summary()};
}

TYPED_TEST(SolverOnAView, FactorsItAsTheMatrixItself) {
  using T = TypeParam;
  const Plain square = random_plain<T>(11, 11, 1);
  Plain uneven = square;
  for (Index j = 0; j < 11; ++j) uneven(3, j) *= 1e9, uneven(j, 6) *= 1e-5;
  for (const Plain& a :
       {square, uneven, square * square.under(Op::adjoint), random_plain<T>(14, 6, 2), random_plain<T>(6, 14, 3)}) {
    for (const bool mixed : {false, true}) {
      const auto [expected, plain, its] = solve_through<T>(Op::none, a, {.mixed_precision = mixed});
      for (const Op op : {Op::transpose, Op::adjoint}) {
        const auto [x, result, summary] = solve_through<T>(op, a, {.mixed_precision = mixed});
        EXPECT_EQ(result.status, plain.status) << result.message;
        EXPECT_TRUE(is_near(x, expected, 1e-10));
        EXPECT_EQ(summary.method, its.method);
        EXPECT_NEAR(summary.log_determinant.value_or(0), its.log_determinant.value_or(0), 1e-10);
        EXPECT_NEAR(std::abs(summary.determinant_sign - its.determinant_sign), 0, 1e-10);
      }
    }
  }
}

TYPED_TEST(SolverOnAView, IteratesOnItAsOnTheMatrixItself) {
  using T = TypeParam;
  const Plain root = random_plain<T>(10, 10, 1);
  Plain general = root + 6.0 * identity(10);
  for (Index j = 0; j < 10; ++j) general(3, j) *= 1e4;
  const Plain definite = root * root.under(Op::adjoint) + 20.0 * identity(10);
  for (const Method method : {Method::cg, Method::gmres, Method::cgls}) {
    for (const Preconditioner kind : {Preconditioner::automatic, Preconditioner::sgs}) {
      if (method == Method::cgls && kind == Preconditioner::sgs) continue;
      const Plain& a = method == Method::gmres ? general : definite;
      const auto [expected, plain, its] = solve_through<T>(Op::none, a, {.method = method}, kind);
      const auto [x, result, summary] = solve_through<T>(Op::transpose, a, {.method = method}, kind);
      EXPECT_EQ(result.status, Status::converged) << result.message;
      EXPECT_EQ(result.iterations, plain.iterations);
      EXPECT_TRUE(is_near(x, expected, 1e-7));
    }
  }
}

TEST(RefusalOfAView, NamesEntriesByTheViewsRowsAndColumns) {
  for (const double entry : {5.0, HUGE_VAL}) {
    for (const Method method : {Method::cholesky, Method::cg}) {
      const Plain a({{2, entry}, {1, 3}});
      const std::string expected =
          std::get<SolveResult>(solve_through<double>(Op::none, a, {.method = method})).message;
      EXPECT_FALSE(expected.empty());
      EXPECT_EQ(std::get<SolveResult>(solve_through<double>(Op::transpose, a, {.method = method})).message, expected);
    }
  }
}

}  // namespace
}  // namespace startile::test
