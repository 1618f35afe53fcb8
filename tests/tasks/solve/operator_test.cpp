#include "tests/sparse.hpp"

namespace startile::test {
namespace {

/// The operator of docs/library.md: y = BᴴB x.
class Normal : public Operator<double> {
 public:
  explicit Normal(const Matrix<double>& b) : b_(b), bx_(runtime(), b.rows(), 1) {}
  void apply(const Matrix<double>& x, Matrix<double>& y) override {
    gemm(1.0, b_, x, 0.0, bx_);
    between();
    gemm(1.0, adjoint(b_), bx_, 0.0, y);
  }

  std::function<void()> between = [] {};

 private:
  const Matrix<double>& b_;
  Matrix<double> bx_;
};

TEST(UsersOperator, MayCallGemmOnVectorsFromWrapRows) {
  constexpr Index n = 1500;
  Matrix<double> root(runtime(), n, n);
  root.fill([](Index i, Index j) { return i == j ? 2.0 : i == (j + 700) % n ? 1.0 : 0.0; });
  const Index rows = n * (runtime().rank() + 1) / runtime().ranks() - n * runtime().rank() / runtime().ranks();
  std::vector<double> b(rows, 18);
  std::vector<double> x(rows);
  Matrix<double> solution = Matrix<double>::wrap_rows(runtime(), x.data(), rows);
  Normal a(root);
  EXPECT_EQ(cg(a, Matrix<double>::wrap_rows(runtime(), b.data(), rows), solution).status, Status::converged);
  solution.sync();
  EXPECT_THAT(x, testing::Each(testing::DoubleNear(2, 1e-9)));
}

/// Solves with A, and checks each answer.
class InnerSolve : public Operator<double> {
 public:
  explicit InnerSolve(Entries entries) : entries_(std::move(entries)), a_(entries_.as<double>(8)) {}
  void apply(const Matrix<double>& r, Matrix<double>& z) override {
    z.fill([](Index /*i*/, Index /*j*/) { return 0.0; });
    EXPECT_EQ(cg(a_, r, z, {.rtol = 1e-12}).status, Status::converged);
    EXPECT_TRUE(is_near(entries_ * Plain(z), Plain(r), 1e-11));
    ++calls;
  }

  int calls = 0;

 private:
  Entries entries_;
  SparseMatrix<double> a_;
};

TEST(UsersOperator, MaySolveInsideAPreconditioner) {
  const Plain root = random_plain<double>(12, 12, 1);
  const Plain a = root.under(Op::adjoint) * root;
  const Matrix<double> factor = root.as<double>({5});
  const Plain b = random_plain<double>(12, 1, 2);
  for (const CgVariant variant : {CgVariant::classic, CgVariant::pipelined}) {
    Normal normal(factor);
    InnerSolve inverse{Entries(a)};
    Matrix<double> x(runtime(), 12, 1, {5});
    const SolveResult result = cg(normal, b.as<double>({5}), x, {.rtol = 1e-6, .variant = variant}, &inverse);
    EXPECT_EQ(result.iterations, 1);
    EXPECT_GT(inverse.calls, 2) << "some calls must come after the end";
    EXPECT_TRUE(is_near(a * Plain(x), b, 1e-6));
  }
}

TEST(UsersOperator, ThatThrowsOnOneRankThrowsOnAllAndSpoilsNoLaterSolve) {
  const Plain root = random_plain<double>(30, 10, 1);
  const Matrix<double> factor = root.as<double>({3});
  const Plain b = random_plain<double>(10, 1, 2);
  Normal normal(factor);
  for (const auto& [rank, at] : {std::pair{0, 1}, {runtime().ranks() - 1, 4}}) {
    int calls = 0;
    normal.between = [&, rank = rank, at = at] {
      if (++calls == at && runtime().rank() == rank) throw std::runtime_error("no licence");
    };
    Matrix<double> x(runtime(), 10, 1, {3});
    EXPECT_THAT([&] { cg(normal, b.as<double>({3}), x); }, throws<std::runtime_error>("no licence"));
    EXPECT_EQ(cg(normal, b.as<double>({3}), x).status, Status::converged);
    EXPECT_TRUE(is_near(root.under(Op::adjoint) * root * Plain(x), b, 1.1e-8));
  }
}

void scale_entry(const NoArguments& /*none*/, In<double> factor, In<double> x, Out<double> y) { *y = *factor * *x; }

/// A diagonal that is stored one row further on, so that other ranks keep copies of its tiles.
class ShiftedDiagonal : public Operator<double> {
 public:
  void apply(const Matrix<double>& x, Matrix<double>& y) override {
    if (std::exchange(fails_, false)) throw std::runtime_error("no licence");
    for (Index i = 0; i < x.rows(); ++i) codelet_.submit({}, entries_.tile(i + 1), x.tile(i), y.tile(i));
  }

 private:
  bool fails_ = runtime().rank() == 0;
  Codelet<NoArguments, In<double>, In<double>, Out<double>> codelet_{"test_scale_entry", scale_entry};
  const Matrix<double> entries_ = column({0, 1, 2, 4, 8}).as<double>({1, {runtime().ranks(), 1}});
};

TEST(UsersOperator, ThatThrowsLeavesNoFalseCopyOfATile) {
  const Layout by_rows{1, {runtime().ranks(), 1}};
  const Matrix<double> b = Plain(4, 1, 8).as<double>(by_rows);
  Matrix<double> x(runtime(), 4, 1, by_rows);
  ShiftedDiagonal a;
  EXPECT_THAT([&] { cg(a, b, x); }, throws<std::runtime_error>("no licence"));
  EXPECT_EQ(cg(a, b, x).status, Status::converged);
  EXPECT_TRUE(is_near(Plain(x), column({8, 4, 2, 1}), 1e-8));
}

}  // namespace
}  // namespace startile::test
