#include "tasks/least_squares/cgls.hpp"

#include "drivers/commands/solver.hpp"

namespace startile::detail {
namespace {

struct CglsRequest {
  double damping;
  bool stepwise;
  bool has_history;
};

template <Scalar T>
void report_fit(SolverJob& solver, const CglsRequest& request, const CglsResult& result, const System<T>& system,
                Index entries, double seconds) {
  Report& report = solver.job.report();
  const auto iterations = static_cast<double>(solver.iterations_run() + result.fused_iterations);
  report.field("nonzeros", entries);
  report.field("damp", request.damping);
  report.field("gflops", (is_complex<T> ? 16 : 4) * static_cast<double>(entries) * iterations / seconds / 1e9);
  report.field("bytes_per_second", system.matrix_bytes * iterations / seconds);
  report.field("residual_norm", result.residual_norm);
  report.field("fused_columns", result.fused_columns);
  if (std::isnan(result.relative_residual)) return;

  report.line(
      "iterations",
      fmt::format(
          "{}{}{}", result.iterations, result.restarts > 0 ? " with " + counted(result.restarts, "restart") : "",
          result.fused_columns > 0 ? "; " + counted(result.fused_columns, "column") + " solved within a task" : ""));
  report.line("residual",
              fmt::format("{:.2e} of the normal equations, relative and recomputed", result.relative_residual));
  report.line("|b - A x|", fmt::format("{:.10g}", result.residual_norm));
  if (!std::isnan(result.condition_estimate))
    report.line("condition", fmt::format("at least {:.3g}", result.condition_estimate));
}

/// `set_up` may use A up, and `restore` then brings it back for the check.
template <Scalar T, class AnyMatrix>
int fit_with(SolverJob& solver, const CglsRequest& request, const AnyMatrix& a, Index entries,
             const std::function<NormalEquations<T>()>& set_up, const std::function<void()>& restore) {
  Job& job = solver.job;
  if (job.checkpoint() != nullptr) job.checkpoint()->expect("damp", format_scalar(request.damping));
  SolverJob::Vectors<T> vectors = solver.load_vectors<T>(a);
  NormalEquations<T> equations;
  job.phase("setup", [&] { equations = set_up(); });
  job.report().line("cgls", fmt::format("{}x{}, {}, {}, {}", solver.rows(), solver.unknowns(),
                                        solver.a.is_sparse() ? counted(entries, "nonzero") : "dense",
                                        name_of(scalar_type<T>), counted(solver.columns(), "right-hand side")));
  if (request.stepwise) {
    equations.panel.reset();
    equations.system.repeatable = false;
  }
  if (equations.panel && !request.has_history && job.checkpoint() == nullptr) solver.options.monitor = nullptr;

  CglsResult result;
  const double seconds = solver.measure(
      vectors.x, [&] { result = solve(equations, vectors.b, vectors.x, solver.options, job.checkpoint()); });
  report_fit(solver, request, result, equations.system, entries, seconds);
  equations = {};
  return solver.finish(result, vectors.x, [&](double rtol, bool scaled) {
    restore();
    return check_least_squares(a, vectors.b, vectors.x, request.damping, rtol, solver.options.atol, scaled);
  });
}

template <Scalar T>
int fit_dense(SolverJob& solver, const CglsRequest& request) {
  Job& job = solver.job;
  const Index m = solver.rows();
  const Index n = solver.unknowns();
  solver.lay_out_dense(plan_cgls<T>(job.runtime(), m, n, solver.columns(), job.wished_layout()));
  Matrix<T> a = solver.a.allocate<T>(solver.layout());
  const auto load = [&] { solver.a.load_into(a); };
  job.phase("load", load);
  const PanelLayout panels{square_tile_entries(a.tiles()), true};
  return fit_with<T>(
      solver, request, a, m * n, [&] { return normal_equations(a, request.damping, panels); }, load);
}

template <Scalar T>
int fit_sparse(SolverJob& solver, const CglsRequest& request) {
  const SparseMatrix<T> a = solver.load_sparse<T>();
  return fit_with<T>(
      solver, request, a, a.nonzeros(), [&] { return normal_equations(a.blocks(), request.damping); }, [] {});
}

int run_cgls(const Options& options) {
  const CglsRequest request{options.tolerance("damp").value_or(0), options.flag("stepwise"),
                            options.text("history").has_value()};
  SolverJob solver(options, solve_options(options), false);
  return visit_scalar(solver.choose_type(), [&](auto zero) {
    using T = decltype(zero);
    return solver.a.is_sparse() ? fit_sparse<T>(solver, request) : fit_dense<T>(solver, request);
  });
}

}  // namespace

Command cgls_command() {
  return {
      "cgls",
      {"A", "b"},
      "Solves least-squares problems: it minimises |A x - b|^2 + damp^2 |x|^2.\n"
      "A may be dense or sparse, of any shape and rank. Each column of b gives a solution; from zero, the shortest.",
      "startile cgls a.mtx b.csv -o x.npy --damp 0.01",
      with_solver_options("A'(b - A x)", "A'b",
                          {{"damp", "X", "the weight of |x| (default 0)"},
                           {"stepwise", "", "submit each step as a task even for a small problem, for timing"}}),
      run_cgls};
}

}  // namespace startile::detail
