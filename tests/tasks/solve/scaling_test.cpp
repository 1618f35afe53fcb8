// Systems with known solutions, their rows and columns scaled by up to 10³⁰: each gets an accurate x or a named
// failure.
#include "tasks/dense/least_eigenvalue.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tests/property.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

/// Diagonal. The factors are spread evenly, or a few stand far above the others, or they fall into three groups.
Plain drawn_scales(Index n, int decades) {
  const int pattern = draw(0, 2);
  Plain scales(n, n);
  for (Index i = 0; i < n; ++i) {
    const int exponent = pattern == 0   ? draw(0, decades)
                         : pattern == 1 ? draw(0, 3) / 3 * decades
                                        : draw(0, 2) * decades / 2;
    scales(i, i) = std::pow(10.0, exponent);
  }
  return scales;
}

Plain inverse_of_scales(Plain scales) {
  for (Index i = 0; i < scales.rows; ++i) scales(i, i) = 1.0 / scales(i, i);
  return scales;
}

int drawn_decades() { return std::array{1, 2, 4, 8, 15, 30}.at(draw(0, 5)); }

/// Diagonally dominant in its first square, and either full or a band. Symmetric if it is square.
Plain drawn_matrix(Index rows, Index cols) {
  const Index band = draw(0, 1) == 0 ? 1 : rows;
  Plain a = random_plain<double>(rows, cols, draw(0, 999));
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) a(i, j) = std::abs(i % cols - j) > band ? 0 : i < j ? a(j, i) : a(i, j);
    a(j, j) = 2.0 * static_cast<double>(std::min(band, cols)) + 0.2;
  }
  return a;
}

/// Counts the successes, so that failing every time does not pass.
struct Tally {
  int solved = 0;

  void judge(const SolveResult& result, const Plain& found, const Plain& wanted, double tolerance) {
    RC_ASSERT(result.status == Status::converged || !result.message.empty());
    if (result.status != Status::converged) return;
    RC_ASSERT((found - wanted).norm() <= tolerance * wanted.norm());
    ++solved;
  }
};

int scaled_cases() { return runtime().ranks() == 1 ? 500 : 12; }

TEST(Scaling, CgIsAccurateOrSaysWhyNot) {
  Tally tally;
  check_property(scaled_cases(), [&] {
    const int n = draw(2, 16);
    const Plain scales = drawn_scales(n, drawn_decades());
    const Plain a = scales * drawn_matrix(n, n) * scales;
    // The unknowns are in the units of their columns, or all in one. Then the tolerance bounds only D⁻¹r.
    const bool follows_scales = draw(0, 2) > 0;
    const Plain units = follows_scales ? scales : scales * inverse_of_scales(scales);
    const Plain wanted = random_plain<double>(n, 1, 1);
    const Matrix<double> b = (a * (inverse_of_scales(units) * wanted)).as<double>();
    const SolveOptions options{.variant = static_cast<CgVariant>(draw(0, 2)), .mixed_precision = draw(0, 4) == 0};
    const auto preconditioner = static_cast<Preconditioner>(draw(0, 3));
    Matrix<double> x(runtime(), n, 1);
    const SolveResult result = draw(0, 1) == 0 ? cg(a.as<double>({9}), b, x, options, preconditioner)
                                               : cg(Entries(a).as<double>(9), b, x, options, preconditioner);
    tally.judge(result, units * Plain(x), wanted, follows_scales ? 1e-5 : 1e-2);
    if (follows_scales && preconditioner == Preconditioner::jacobi) RC_ASSERT(result.status == Status::converged);
    if (result.status == Status::converged) RC_ASSERT(check_solution(a.as<double>(), b, x, 1e-8, 0).passed());
  });
  EXPECT_GT(tally.solved, scaled_cases() / 3);
}

TEST(Scaling, LeastSquaresIsAccurateOrSaysWhyNot) {
  Tally tally;
  check_property(scaled_cases(), [&] {
    const int n = draw(2, 10);
    const int m = n + draw(0, 2) * n;
    const int row_decades = draw(0, 1) * drawn_decades();
    const Plain scales = drawn_scales(n, draw(0, 3) > 0 ? drawn_decades() : 0);
    const Plain a = drawn_scales(m, row_decades) * drawn_matrix(m, n) * scales;
    const bool follows_scales = draw(0, 2) > 0;
    const Plain units = follows_scales ? scales : scales * inverse_of_scales(scales);
    const Plain wanted = random_plain<double>(n, 1, 1);
    const Matrix<double> b = (a * (inverse_of_scales(units) * wanted)).as<double>();
    Matrix<double> x(runtime(), n, 1);
    const SolveResult result =
        draw(0, 1) == 0 ? cgls(a.as<double>({draw(9, 40)}), b, x) : cgls(Entries(a).as<double>(16), b, x);
    tally.judge(result, units * Plain(x), wanted, 1e-3);
    if (follows_scales && row_decades == 0) RC_ASSERT(result.status == Status::converged);
    if (result.status == Status::converged) {
      RC_ASSERT(check_least_squares(a.as<double>(), b, x, 0, 1e-8, 0).passed());
    }
  });
  EXPECT_GT(tally.solved, scaled_cases() / 3);
}

TEST(Scaling, CholeskyTellsSingularFromBadlyScaled) {
  int singular = 0;
  check_property(scaled_cases(), [&] {
    const int n = draw(2, 16);
    const bool is_singular = draw(0, 1) == 0;
    const Plain scales = drawn_scales(n, drawn_decades());
    const Plain root = random_plain<double>(n, n - 1, draw(0, 999));
    const Plain a = scales * (is_singular ? root * root.under(Op::adjoint) : drawn_matrix(n, n)) * scales;
    Matrix<double> l = a.as<double>({9});
    const Matrix<double> inverse_diagonal = detail::inverse_diagonal_of(l.tiles());
    if (cholesky(l)) return RC_ASSERT(is_singular);
    RC_ASSERT((detail::least_scaled_eigenvalue(l, inverse_diagonal) <= detail::singular_eigenvalue<double>) ==
              is_singular);
    singular += is_singular ? 1 : 0;
    if (is_singular) return;
    const Plain wanted = random_plain<double>(n, 1, 1);
    const Plain b = a * (inverse_of_scales(scales) * wanted);
    Matrix<double> x = b.as<double>({9});
    cholesky_solve(l, x);
    RC_ASSERT((scales * Plain(x) - wanted).norm() <= 1e-13 * wanted.norm());
    RC_ASSERT(
        detail::check_direct_solution<double>({a.as<double>({9})}, inverse_diagonal, b.as<double>({9}), x).passed());
  });
  EXPECT_GE(singular, scaled_cases() / 13);
}

TEST(Scaling, TheChecksSeeWhatAPenaltyOrAUnitWouldHide) {
  const Matrix<double> penalised = Plain({{1e30, -1, 0}, {-1, 2, -1}, {0, -1, 1e30}}).as<double>();
  const Matrix<double> b = column({1e30, 0, 3e30}).as<double>();
  const Matrix<double> inverse_diagonal = detail::inverse_diagonal_of(penalised.tiles());
  for (const double middle : {2, 0}) {
    const Matrix<double> x = column({1, middle, 3}).as<double>();
    EXPECT_EQ(check_solution(penalised, b, x, 1e-8, 0).passed(), middle == 2);
    EXPECT_EQ(detail::check_direct_solution<double>({penalised}, inverse_diagonal, b, x).passed(), middle == 2);
  }
  const auto fits = [](const Plain& a, const Plain& measured, const Plain& x) {
    return check_least_squares(a.as<double>(), measured.as<double>(), x.as<double>(), 0, 1e-8, 0).passed();
  };
  const Plain times{{1, 1.7e9}, {1, 1.7e9 + 3600}, {1, 1.7e9 + 7200}, {1, 1.7e9 + 10800}};
  const Plain measured = column({10, 11, 12, 13});
  const Plain late = times * column({0, 1});
  const Number flat = (late.under(Op::adjoint) * measured)(0, 0) / std::pow(late.norm(), 2);
  EXPECT_TRUE(fits(times, measured, column({10 - 1.7e9 / 3600, 1.0 / 3600})));
  EXPECT_FALSE(fits(times, measured, column({0, flat})));
}

}  // namespace
}  // namespace startile::test
