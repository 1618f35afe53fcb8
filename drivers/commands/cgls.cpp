#include "drivers/commands/solver.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
void report_fit(SolverJob& solver, double damping, const LeastSquaresResult& result, const LeastSquaresSummary& summary,
                Index entries, double seconds) {
  Report& report = solver.job.report();
  const auto iterations = static_cast<double>(solver.iterations_run() + summary.fused_iterations);
  report.field("nonzeros", entries);
  report.field("damp", damping);
  report.field("gflops", (is_complex<T> ? 16 : 4) * static_cast<double>(entries) * iterations / seconds / 1e9);
  report.field("bytes_per_second", summary.bytes_per_iteration * iterations / seconds);
  report.field("residual_norm", result.residual_norm);
  report.field("fused_columns", summary.fused_columns);
  if (std::isnan(result.relative_residual)) return;

  report.line(
      "iterations",
      fmt::format(
          "{}{}{}", result.iterations, result.restarts > 0 ? " with " + counted(result.restarts, "restart") : "",
          summary.fused_columns > 0 ? "; " + counted(summary.fused_columns, "column") + " solved within a task" : ""));
  report.line("residual",
              fmt::format("{:.2e} of the normal equations, relative and recomputed", result.relative_residual));
  report.line("|b - A x|", fmt::format("{:.10g}", result.residual_norm));
  if (!std::isnan(result.condition_estimate))
    report.line("condition", fmt::format("at least {:.3g}", result.condition_estimate));
}

/// The solver uses `a` up, so the check loads it again.
template <Scalar T, class AnyMatrix>
int fit_with(SolverJob& solver, double damping, AnyMatrix a, Index entries, bool live,
             const std::function<AnyMatrix()>& load_again) {
  Job& job = solver.job;
  SolverJob::Vectors<T> vectors = solver.load_vectors<T>();
  std::optional<LeastSquaresSolver<T>> cgls;
  job.phase("setup", [&] { cgls.emplace(std::move(a), solver.follow(live), damping); });
  job.report().line("cgls", fmt::format("{}x{}, {}, {}, {}", solver.rows(), solver.unknowns(),
                                        solver.a.is_sparse() ? counted(entries, "nonzero") : "dense",
                                        name_of(scalar_type<T>), counted(solver.columns(), "right-hand side")));

  LeastSquaresResult result;
  const double seconds = solver.measure(vectors.x, [&] { result = cgls->solve(vectors.b, vectors.x); });
  report_fit<T>(solver, damping, result, cgls->summary(), entries, seconds);
  cgls.reset();
  return solver.finish(result, vectors.x, [&](double rtol, bool scaled) {
    return check_least_squares(load_again(), vectors.b, vectors.x, damping, rtol, solver.options.atol, scaled);
  });
}

template <Scalar T>
int fit_dense(SolverJob& solver, double damping) {
  Job& job = solver.job;
  const Index m = solver.rows();
  const Index n = solver.unknowns();
  solver.lay_out_dense(plan_cgls<T>(job.runtime(), m, n, solver.columns(), job.wished_layout()));
  const auto load = [&] { return solver.a.load<T>(solver.layout()); };
  std::optional<Matrix<T>> a;
  job.phase("load", [&] { a = load(); });
  // A monitor would keep a problem of one tile from being solved within one task.
  const Index edge = std::min(solver.layout().tile, std::max(m, n));
  const bool live = solver.options.stepwise || (m > 8 && m * n > edge * edge);
  return fit_with<T, Matrix<T>>(solver, damping, std::move(*a), m * n, live, load);
}

template <Scalar T>
int fit_sparse(SolverJob& solver, double damping) {
  SparseMatrix<T> a = solver.load_sparse<T>();
  return fit_with<T, SparseMatrix<T>>(solver, damping, a, a.nonzeros(), true, [&] { return a; });
}

int run_cgls(const Options& options) {
  const double damping = options.tolerance("damp").value_or(0);
  SolveOptions limits = solve_options(options);
  limits.stepwise = options.flag("stepwise");
  SolverJob solver(options, limits, false);
  if (!solver.has_right_side()) refuse("b is missing; give it after A, or in the same file");
  return visit_scalar(solver.choose_type(), [&](auto zero) {
    using T = decltype(zero);
    return solver.a.is_sparse() ? fit_sparse<T>(solver, damping) : fit_dense<T>(solver, damping);
  });
}

}  // namespace

Command cgls_command() {
  return {
      "cgls",
      {"A", "[b]"},
      "Solves least-squares problems: it minimises |A x - b|^2 + damp^2 |x|^2.\n"
      "A may be dense or sparse, of any shape and rank. Each column of b gives a solution; from zero, the shortest.\n"
      "b may be left out if A's file holds it.",
      "startile cgls a.mtx b.csv -o x.npy --damp 0.01",
      with_solver_options("A'(b - A x)", "A'b",
                          {{"damp", "X", "the weight of |x| (default 0)"},
                           intercept_option(),
                           {"stepwise", "", "submit each step as a task even for a small problem, for timing"}}),
      run_cgls};
}

}  // namespace startile::detail
