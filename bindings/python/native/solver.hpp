// A Solver with the matrices and operators that it refers to. All calls are collective.
#pragma once

#include <chrono>

#include "options.hpp"
#include "products.hpp"
#include "report.hpp"

namespace startile::python {

/// Of the solve that is running, for a thread that shows its progress.
inline std::atomic<Index> latest_iteration = 0;
inline std::atomic<double> latest_residual = 0;

/// Its functions take Python's objects, and let go of the interpreter's lock while they work.
class AnySolver {
 public:
  AnySolver() = default;
  AnySolver(const AnySolver&) = delete;
  AnySolver& operator=(const AnySolver&) = delete;
  virtual ~AnySolver() = default;

  /// The first call sets it up.
  virtual void take(nb::handle a) = 0;
  virtual Outcome solve(nb::handle b, nb::handle x) = 0;
  virtual void solution_so_far(nb::handle x) = 0;
  virtual void save_factors(const std::string& path) = 0;
  [[nodiscard]] virtual SolverSummary summary() const = 0;
};

template <Scalar T>
class TypedSolver final : public AnySolver {
 public:
  explicit TypedSolver(const nb::dict& options) : options_(options) {
    options_.solve.history = &history_;
    options_.solve.monitor = [this](Index /*column*/, Index iteration, double residual) { hear(iteration, residual); };
    if (!options_.listener) return;
    options_.solve.stop = [listener = options_.listener](Index column, Index iteration, double residual) {
      with_python([&] { listener(column, iteration, residual); });
      return false;
    };
  }

  void take(nb::handle a) override {
    const Operand<T> operand = operand_from<T>(a);
    without_python([&] {
      if (!solver_) prepare();
      std::visit([&](const auto& given) { set_up(given); }, operand);
      runtime().wait();
    });
  }

  Outcome solve(nb::handle right_side, nb::handle solution) override {
    const Dense<T> given(right_side);
    const Dense<T> wanted(solution);
    Outcome outcome;
    without_python([&] {
      const Layout layout = a_ ? layout_ : plan_beside_sparse<T>(runtime(), 0, 0, given.cols).layout;
      const Matrix<T> b = given.wrap(layout);
      Matrix<T> x = wanted.wrap(layout);
      last_poll_ = Clock::now();
      if (damped_) {
        const LeastSquaresResult fit = damped_->solve(b, x);
        outcome = {fit, {.method = Method::cgls, .residual_norm = fit.residual_norm, .is_fit = true}, {}, {}};
      } else {
        outcome.result = solver_->solve(b, x);
        outcome.summary = solver_->summary();
      }
      if (options_.checks && outcome.result.status == Status::converged) outcome.check = check(b, x, outcome.summary);
      runtime().wait();
      outcome.nonzeros = nonzeros_;
      if (outcome.summary.method == Method::cg) outcome.variant = to_string(options_.solve.variant);
      if (outcome.summary.method == Method::gmres) outcome.restart = options_.solve.restart;
      outcome.history = std::exchange(history_, {});
    });
    return outcome;
  }

  void solution_so_far(nb::handle solution) override {
    const Dense<T> wanted(solution);
    without_python([&] {
      Matrix<T> x = wanted.wrap({1 << 18});
      solver_->solution_so_far(x);
    });
  }

  void save_factors(const std::string& path) override {
    if (!solver_) throw InputError("a damped fit has no factors to save");
    without_python([&] { solver_->save_factors(path); });
  }

  [[nodiscard]] SolverSummary summary() const override { return solver_ ? solver_->summary() : SolverSummary(); }

 private:
  using Clock = std::chrono::steady_clock;

  void prepare() {
    if (options_.m) m_ = make_operator<T>(*options_.m);
    if (options_.factors) factors_.emplace(runtime(), *options_.factors);
    if (options_.checkpoint)
      options_.solve.checkpoint = &checkpoint_.emplace(runtime(), *options_.checkpoint, options_.checkpoint_every);
    if (options_.wish.tile == 0)
      options_.wish.tile = factors_ ? factors_->tile() : checkpoint_ ? checkpoint_->tile() : 0;
  }

  void set_up(nb::handle function) {
    operator_ = make_operator<T>(function);
    solver_.emplace(*operator_, options_.solve, m_.get());
  }

  void set_up(const Dense<T>& array) {
    const Index rows = array.all_rows();
    layout_ = plan(rows, array.cols).layout;
    nonzeros_ = rows * array.cols;
    auto a = std::make_unique<Tiled<T>>(array, layout_);
    if (solver_) {
      solver_->update(*a);
    } else if (options_.damping > 0) {
      damped_.emplace(a->plain(layout_), options_.solve, options_.damping);
    } else if (factors_) {
      solver_.emplace(a->plain(layout_), *factors_, options_.solve);
    } else {
      if (options_.checks) a->plain(layout_);
      m_ ? solver_.emplace(View<T>(*a), options_.solve, m_.get())
         : solver_.emplace(View<T>(*a), options_.solve, options_.kind);
    }
    a_ = std::move(a);
  }

  void set_up(const Compressed<T>& rows) {
    const SparseMatrix<T> a = rows.copy(options_.wish.tile);
    nonzeros_ = a.nonzeros();
    if (options_.checks) sparse_ = a;
    if (solver_) {
      solver_->update(a);
    } else if (options_.damping > 0) {
      damped_.emplace(a, options_.solve, options_.damping);
    } else if (m_) {
      solver_.emplace(a, options_.solve, m_.get());
    } else {
      const Layout tall{1 << 15};
      const auto points = options_.coordinates ? std::optional(options_.coordinates->wrap(tall)) : std::nullopt;
      const auto modes = options_.near_null_space ? std::optional(options_.near_null_space->wrap(tall)) : std::nullopt;
      MultigridOptions<T> multigrid = options_.multigrid;
      multigrid.coordinates = points ? &*points : nullptr;
      multigrid.near_null_space = modes ? &*modes : nullptr;
      solver_.emplace(a, options_.solve, options_.kind, multigrid);
    }
  }

  [[nodiscard]] Plan plan(Index rows, Index cols) const {
    const Method method = options_.solve.method;
    const Index columns = options_.solve.right_hand_sides;
    if (method == Method::cholesky || method == Method::lu || method == Method::qr ||
        (method == Method::automatic && options_.kind == Preconditioner::automatic && !m_))
      return plan_factors<T>(runtime(), rows, cols, columns, options_.wish, method);
    return method == Method::cgls || rows != cols ? plan_cgls<T>(runtime(), rows, cols, columns, options_.wish)
                                                  : plan_cg<T>(runtime(), rows, columns, options_.wish, options_.kind);
  }

  CheckResult check(const Matrix<T>& b, const Matrix<T>& x, const SolverSummary& summary) {
    const double rtol = options_.solve.rtol.value_or(default_rtol<T>);
    const double atol = options_.solve.atol;
    const auto with = [&](const auto& a) {
      if (summary.is_fit) return check_least_squares(a, b, x, options_.damping, rtol, atol);
      return summary.method == Method::cg ? check_solution(a, b, x, rtol, atol)
                                          : check_general_solution(a, b, x, rtol, atol);
    };
    return a_ ? with(a_->stored()) : with(sparse_.value());
  }

  /// A small solve runs on the caller's thread, so it must let Python's signal handlers run.
  void hear(Index iteration, double residual) {
    latest_iteration = iteration;
    latest_residual = residual;
    if (!options_.polls_signals || Clock::now() - last_poll_ < std::chrono::milliseconds(50)) return;
    try {
      with_python([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
    } catch (const Error&) {
      runtime().interrupt();
    }
    last_poll_ = Clock::now();
  }

  Options<T> options_;
  std::vector<HistoryEntry> history_;
  Clock::time_point last_poll_;
  Layout layout_;
  std::optional<Index> nonzeros_;
  std::unique_ptr<Tiled<T>> a_;
  std::optional<SparseMatrix<T>> sparse_;
  std::unique_ptr<Operator<T>> operator_;
  std::unique_ptr<Operator<T>> m_;
  std::optional<SavedFactors> factors_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<Solver<T>> solver_;
  std::optional<LeastSquaresSolver<T>> damped_;
};

}  // namespace startile::python
