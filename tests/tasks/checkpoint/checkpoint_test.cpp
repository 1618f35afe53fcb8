#include "tests/sparse.hpp"

namespace startile::test {
namespace {

struct Killed {};

class Resuming : public testing::Test {
 protected:
  static constexpr Index order = 60;

  /// Kills a solve in its second column, and resumes it with x in other tiles.
  template <class Solve>
  void expect_the_undisturbed_result(const Solve& solve) {
    std::vector<HistoryEntry> whole;
    Matrix<double> expected(runtime(), order, 3, {16});
    solve(expected, SolveOptions{.history = &whole});
    {
      Checkpoint checkpoint(runtime(), folder / "saved", 0);
      const auto kill = [](Index column, Index iteration, double) {
        column == 1 && iteration == 4 ? throw Killed() : void();
      };
      Matrix<double> lost(runtime(), order, 3, {16});
      EXPECT_THROW(solve(lost, SolveOptions{.monitor = kill, .checkpoint = &checkpoint}), Killed);
    }
    Checkpoint checkpoint(runtime(), folder / "saved");
    std::vector<HistoryEntry> history;
    Matrix<double> x(runtime(), order, 3, {25});
    EXPECT_EQ(solve(x, SolveOptions{.history = &history, .checkpoint = &checkpoint}).status, Status::converged);
    EXPECT_GT(checkpoint.resumed_from(), 4);
    EXPECT_THAT([&] { solve(x, SolveOptions{.checkpoint = &checkpoint}); }, throws<InputError>("serves one solve"));
    if (runtime().cuda_workers() > 0) return;  // only CPUs promise the same bits
    EXPECT_EQ(x.gather(), expected.gather());
    EXPECT_TRUE(std::ranges::equal(history, whole, [](const HistoryEntry& one, const HistoryEntry& other) {
      return one.column == other.column && one.iteration == other.iteration &&
             one.relative_residual == other.relative_residual;
    }));
  }

  const Folder folder;
  const SparseMatrix<double> a = random_sparse<double>(order, Shape::scattered).as<double>(20);
  const Matrix<double> b = random_plain<double>(order, 3, 1).as<double>({30});
};

TEST_F(Resuming, Cg) {
  expect_the_undisturbed_result([&](Matrix<double>& x, const SolveOptions& options) { return cg(a, b, x, options); });
}

TEST_F(Resuming, CgOnAnOperator) {
  class Product final : public Operator<double> {
   public:
    explicit Product(const SparseMatrix<double>& matrix) : matrix_(matrix) {}
    void apply(const Matrix<double>& x, Matrix<double>& y) override { multiply(matrix_, x, y); }

   private:
    const SparseMatrix<double>& matrix_;
  } product(a);
  expect_the_undisturbed_result(
      [&](Matrix<double>& x, const SolveOptions& options) { return cg(product, b, x, options); });
}

TEST_F(Resuming, Cgls) {
  expect_the_undisturbed_result([&](Matrix<double>& x, const SolveOptions& options) { return cgls(a, b, x, options); });
}

TEST(OwnLoop, ResumesItsVariablesOnAnotherRankAndRefusesAnotherProblem) {
  const Folder folder;
  const auto run = [&](int rank, Index rows, const std::string& rate, const std::string& name) {
    auto x = Matrix<float>::on_rank(runtime(), rank, rows, 1);
    const Matrix<float> one = Plain(rows, 1, 1).as<float>();
    Index step = 0;
    std::vector<double> thirds;
    Checkpoint checkpoint(runtime(), folder / "saved", 0);
    LoopState<float> state(checkpoint, "count", {{"rate", rate}});
    state.keep(name, x);
    state.keep("step", step);
    state.keep("thirds", thirds);
    axpy(1, one, x);
    thirds.push_back(static_cast<double>(++step) / 3);
    if (state.is_due()) state.save();
    return std::pair{x.at(1, 0), thirds};
  };
  run(0, 2, "1", "x");
  EXPECT_EQ(run(runtime().ranks() - 1, 2, "1", "x"), std::pair(2.0F, std::vector{1.0 / 3, 2.0 / 3}));
  EXPECT_THAT([&] { run(0, 2, "2", "x"); }, throws("its rate is '1'"));
  EXPECT_THAT([&] { run(0, 3, "1", "x"); }, throws("has '2x1' for x"));
  EXPECT_THAT([&] { run(0, 2, "1", "y"); }, throws("lacks loop.y"));
  EXPECT_THAT([&] { run(0, 2, "1", "x y"); }, throws("one word"));
}

}  // namespace
}  // namespace startile::test
