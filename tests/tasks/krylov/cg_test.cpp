#include "tests/property.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

using testing::HasSubstr;

struct Outcome : SolveResult {
  Plain x;
};

/// Solves with a matrix stored in one way, by one variant. Tiles of 1 spread even a 2×2 system over the ranks.
template <Scalar T, bool IsSparse, CgVariant Variant = CgVariant::classic, Index Tile = 1>
struct Way {
  using Type = T;

  static Outcome solve(const Plain& a, const Plain& b, SolveOptions options = {}, const std::optional<Plain>& x0 = {},
                       Preconditioner preconditioner = Preconditioner::jacobi, const Layout& layout = {Tile}) {
    options.variant = Variant;
    Matrix<T> x = x0.value_or(Plain(b.rows, b.cols)).template as<T>({3});
    const SolveResult result = IsSparse ? cg(Entries(a).as<T>(layout.tile), b.as<T>({2}), x, options, preconditioner)
                                        : cg(a.as<T>(layout), b.as<T>(layout), x, options, preconditioner);
    return {result, Plain(x)};
  }
};

Plain small_system() { return {{2, 1}, {1, 3}}; }

/// Hermitian to the bit, with a condition number of a few dozen.
template <Scalar T>
Plain random_definite(Index n) {
  const Plain root = random_plain<T>(n, n, n);
  Plain a = root * root.under(Op::adjoint);
  for (Index j = 0; j < n; ++j) {
    a(j, j) = static_cast<detail::Real<T>>(a(j, j).real() + 0.1 * static_cast<double>(n));
    for (Index i = j + 1; i < n; ++i) {
      a(i, j) = detail::scalar_cast<T>(a(i, j));
      a(j, i) = std::conj(a(i, j));
    }
  }
  return a;
}

template <class Storage>
class CgTest : public testing::Test, public Storage {
 protected:
  static constexpr bool single = sizeof(detail::Real<typename Storage::Type>) == sizeof(float);
  static constexpr double rtol = single ? 1e-5 : 1e-8;
};
using Storages = testing::Types<Way<float, false>, Way<double, false, CgVariant::pipelined, 8>,
                                Way<std::complex<float>, false, CgVariant::single_reduction>,
                                Way<std::complex<double>, false>, Way<float, true, CgVariant::pipelined>,
                                Way<double, true>, Way<std::complex<float>, true, CgVariant::classic, 8>,
                                Way<std::complex<double>, true, CgVariant::single_reduction>>;
TYPED_TEST_SUITE(CgTest, Storages, );

TYPED_TEST(CgTest, SolvesOnAnyShapeTileAndGrid) {
  using T = typename TypeParam::Type;
  check_property(6, [] {
    const int n = draw(1, 40);
    const Layout layout{draw(n / 8 + 1, n + 1), all_grids().at(draw(0, static_cast<int>(all_grids().size()) - 1))};
    const Plain a = random_definite<T>(n);
    const Plain b = random_plain<T>(n, draw(1, 3), 1);
    const Plain x0 = Number(draw(0, 1)) * random_plain<T>(n, b.cols, 2);
    const Outcome outcome = TypeParam::solve(a, b, {}, x0, static_cast<Preconditioner>(draw(0, 3)), layout);
    RC_ASSERT(to_string(outcome.status) == "converged");
    RC_ASSERT(outcome.relative_residual <= TestFixture::rtol);
    RC_ASSERT((b - a * outcome.x).norm() <= 1.2 * TestFixture::rtol * b.norm());
  });
}

TYPED_TEST(CgTest, ZeroRightHandSideGivesZero) {
  const Outcome outcome = this->solve(small_system(), column({0, 0}), {}, column({5, -7}));
  EXPECT_EQ(outcome.status, Status::converged);
  EXPECT_EQ(outcome.iterations, 0);
  EXPECT_EQ(outcome.relative_residual, 0);
  EXPECT_EQ(outcome.x.norm(), 0);
}

TYPED_TEST(CgTest, AnExactGuessStaysAsItIs) {
  for (const double tolerance : {1e-5, 0.0}) {
    const Outcome outcome = this->solve(small_system(), column({3, 4}), {.rtol = tolerance}, column({1, 1}));
    EXPECT_EQ(outcome.status, Status::converged);
    EXPECT_EQ(outcome.iterations, 0);
    EXPECT_EQ(outcome.x.entries, column({1, 1}).entries);
  }
}

TYPED_TEST(CgTest, NoScaleOverflowsOrVanishes) {
  for (const double s : this->single ? std::array{1e-25, 1e30} : std::array{1e-170, 1e160}) {
    for (const Preconditioner preconditioner : {Preconditioner::none, Preconditioner::jacobi, Preconditioner::ic0}) {
      const Outcome scaled_b = this->solve(small_system(), s * column({3, 4}), {}, {}, preconditioner);
      EXPECT_EQ(scaled_b.status, Status::converged) << s;
      EXPECT_TRUE(is_near(scaled_b.x, column({s, s}), 3 * this->rtol));
      const Outcome scaled_a = this->solve(s * small_system(), column({3, 4}), {}, {}, preconditioner);
      EXPECT_EQ(scaled_a.status, Status::converged) << s;
      EXPECT_TRUE(is_near(scaled_a.x, column({1 / s, 1 / s}), 3 * this->rtol));
    }
  }
}

TYPED_TEST(CgTest, TheResidualDecidesNotTheCounter) {
  EXPECT_EQ(this->solve(small_system(), column({3, 4}), {.max_iterations = 2}).status, Status::converged);
  const Outcome cut_short = this->solve(small_system(), column({3, -4}), {.max_iterations = 1});
  EXPECT_EQ(cut_short.status, Status::max_iterations);
  EXPECT_EQ(cut_short.iterations, 1);
  EXPECT_NEAR(cut_short.relative_residual, (column({3, -4}) - small_system() * cut_short.x).norm() / 5, 1e-6);
  EXPECT_LT(cut_short.relative_residual, 1);
}

TYPED_TEST(CgTest, RunsAFixedNumberOfIterationsPastTheSolution) {
  Index heard = 0;
  const SolveOptions options{.fixed_iterations = 40,
                             .monitor = [&](Index, Index iteration, double) { heard = iteration; }};
  const Outcome outcome = this->solve(small_system(), column({3, 4}), options);
  EXPECT_EQ(outcome.status, Status::fixed_iterations);
  EXPECT_EQ(outcome.iterations, 40);
  EXPECT_EQ(heard, 40);
  EXPECT_TRUE(is_near(outcome.x, column({1, 1}), this->rtol));
}

TYPED_TEST(CgTest, AnUnreachableToleranceStagnatesPromptly) {
  using T = typename TypeParam::Type;
  const Plain a = random_definite<T>(30);
  const Plain b = random_plain<T>(30, 1, 1);
  const Outcome outcome = this->solve(a, b, {.rtol = 0}, {}, Preconditioner::jacobi, {16});
  EXPECT_EQ(outcome.status, Status::stagnated);
  EXPECT_LT(outcome.iterations, 120);
  EXPECT_LT((b - a * outcome.x).norm(), 20 * detail::epsilon<T> * b.norm());
  EXPECT_THAT(outcome.message, HasSubstr("loosen"));
}

TYPED_TEST(CgTest, NamesAnEntryAndItsMirror) {
  const Outcome general = this->solve({{4, 1, 0}, {1, 4, 2}, {0, 3, 4}}, column({1, 1, 1}));
  EXPECT_EQ(general.status, Status::not_symmetric);
  EXPECT_THAT(general.message, testing::AllOf(HasSubstr("A(3, 2) = 3"), HasSubstr("A(2, 3) = 2"), HasSubstr("cgls")));
  EXPECT_THAT(general.message, testing::Not(HasSubstr("empty")));
  const Outcome triangle = this->solve({{1, 2}, {0, 1}}, column({1, 1}));
  EXPECT_EQ(triangle.status, Status::not_symmetric);
  EXPECT_THAT(triangle.message, HasSubstr("other triangle is empty"));
  if constexpr (detail::is_complex<typename TypeParam::Type>) {
    const Number i(0, 1);
    EXPECT_EQ(this->solve({{2, i}, {i, 2}}, column({1, 1})).status, Status::not_symmetric);
    EXPECT_THAT(this->solve({{2, 0}, {0, 2.0 + i}}, column({1, 1})).message, HasSubstr("A(2, 2) = 2+1j is not real"));
  }
}

TYPED_TEST(CgTest, AcceptsAsymmetryAtRoundingLevel) {
  const double eps = detail::epsilon<typename TypeParam::Type>;
  const Plain a{{2, 1 + 4 * eps, eps}, {1, 3, 0}, {0, 0, 1}};
  const Outcome outcome = this->solve(a, column({3, 4, 1}));
  EXPECT_EQ(outcome.status, Status::converged);
  EXPECT_TRUE(is_near(outcome.x, column({1, 1, 1}), this->rtol));
}

TYPED_TEST(CgTest, ASingularSystemIsSolvedOrNamed) {
  const Plain a{{1, -1, 0}, {-1, 2, -1}, {0, -1, 1}};
  for (const Preconditioner preconditioner : {Preconditioner::none, Preconditioner::jacobi}) {
    const Outcome consistent = this->solve(a, column({1, 0, -1}), {}, {}, preconditioner);
    EXPECT_EQ(consistent.status, Status::converged);
    EXPECT_TRUE(is_near(a * consistent.x, column({1, 0, -1}), this->rtol));
    const Outcome inconsistent = this->solve(a, column({1, 0, 0}), {}, {}, preconditioner);
    EXPECT_THAT(inconsistent.status, testing::AnyOf(Status::not_positive_definite, Status::stagnated));
    EXPECT_THAT(inconsistent.message, HasSubstr("singular"));
    EXPECT_TRUE(std::isfinite(inconsistent.x.norm()));
  }
}

TYPED_TEST(CgTest, NamesAMatrixThatIsNotPositiveDefinite) {
  for (const Preconditioner preconditioner : {Preconditioner::none, Preconditioner::jacobi, Preconditioner::ic0}) {
    const Outcome diagonal = this->solve({{1, 0}, {0, -1}}, column({1, 1}), {}, {}, preconditioner);
    EXPECT_EQ(diagonal.status, Status::not_positive_definite);
    EXPECT_THAT(diagonal.message, HasSubstr("A(2, 2) = -1"));
    EXPECT_EQ(this->solve({{1, 2}, {2, 1}}, column({1, 0}), {}, {}, preconditioner).status,
              Status::not_positive_definite);
  }
}

TYPED_TEST(CgTest, NamesAnEntryThatIsNotFinite) {
  for (const double bad : {std::nan(""), HUGE_VAL}) {
    const std::array<std::pair<Outcome, std::string>, 4> cases{{
        {this->solve({{2, bad}, {1, 3}}, column({3, 4})), "A(1, 2)"},
        {this->solve({{2, 1}, {1, bad}}, column({3, 4})), "A(2, 2)"},
        {this->solve(small_system(), column({3, bad})), "b(2, 1)"},
        {this->solve(small_system(), column({3, 4}), {}, column({bad, 0})), "x0(1, 1)"},
    }};
    for (const auto& [outcome, entry] : cases) {
      EXPECT_EQ(outcome.status, Status::not_finite);
      EXPECT_THAT(outcome.message, HasSubstr(entry));
    }
  }
}

TYPED_TEST(CgTest, NamesASolutionThatOverflows) {
  const double s = this->single ? 1e30 : 1e200;
  const Outcome outcome = this->solve(1 / s * small_system(), s * column({3, 4}));
  EXPECT_EQ(outcome.status, Status::not_finite);
  EXPECT_TRUE(std::isfinite(outcome.x.norm()));
}

/// Multiplies by a matrix that the solver cannot see.
class Hidden : public Operator<double> {
 public:
  explicit Hidden(const Plain& a) : a_(a.as<double>({8})) {}
  void apply(const Matrix<double>& x, Matrix<double>& y) override { gemm(1, a_, x, 0, y); }

 private:
  Matrix<double> a_;
};

TEST(Cg, TakesOperatorsForTheMatrixAndThePreconditioner) {
  constexpr Index n = 20;
  Plain laplacian(n, n);
  Plain inverse(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      laplacian(i, j) = i == j ? 2 : std::abs(i - j) == 1 ? -1 : 0;
      inverse(i, j) = static_cast<double>((std::min(i, j) + 1) * (n - std::max(i, j))) / (n + 1);
    }
  }
  const Plain b = random_plain<double>(n, 1, 1);
  Hidden a(laplacian);
  Hidden exact(inverse);
  Hidden negative(-1.0 * inverse);
  for (const auto& [preconditioner, iterations] : {std::pair<Hidden*, Index>{nullptr, n}, {&exact, 1}}) {
    Matrix<double> x(runtime(), n, 1, {8});
    const SolveResult result = cg(a, b.as<double>({8}), x, {}, preconditioner);
    EXPECT_EQ(result.status, Status::converged);
    EXPECT_EQ(result.iterations, iterations);
    EXPECT_TRUE(is_near(Plain(x), inverse * b, 1e-10));
  }
  Matrix<double> x(runtime(), n, 1, {8});
  EXPECT_THAT(cg(a, b.as<double>({8}), x, {}, &negative).message, HasSubstr("preconditioner"));
}

TEST(Cg, RefusesOperandsThatDoNotFit) {
  const Matrix<double> a = small_system().as<double>();
  Matrix<double> b(runtime(), 2, 1);
  Matrix<double> x(runtime(), 2, 1);
  Matrix<double> longer(runtime(), 3, 1);
  EXPECT_THAT([&] { cg(Matrix<double>(runtime(), 2, 3), b, x); }, throws("square"));
  EXPECT_THAT([&] { cg(a, longer, x); }, throws("has 3"));
  EXPECT_THAT([&] { cg(a, b, longer); }, throws("3x1"));
  EXPECT_THAT([&] { cg(a, b, b); }, throws("two matrices"));
  EXPECT_THAT([&] { cg(a, b, x, {.rtol = -1}); }, throws("tolerance"));
}

TEST(Cg, TheCheckSeesAWrongSolution) {
  const auto passes = [](double error) {
    return check_solution(small_system().as<double>({1}), column({3, 4}).as<double>({1}),
                          column({1, 1 + error}).as<double>({1}), 1e-8, 0)
        .passed();
  };
  EXPECT_TRUE(passes(1e-9));
  EXPECT_FALSE(passes(1e-7));
  EXPECT_FALSE(passes(NAN));
}

}  // namespace
}  // namespace startile::test
