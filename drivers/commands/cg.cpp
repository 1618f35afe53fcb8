#include "drivers/commands/multigrid_options.hpp"
#include "drivers/commands/solver.hpp"

namespace startile::detail {
namespace {

template <class Choice>
std::vector<std::pair<std::string, Choice>> by_name(std::initializer_list<Choice> choices) {
  std::vector<std::pair<std::string, Choice>> named;
  for (const Choice choice : choices) named.emplace_back(to_string(choice), choice);
  return named;
}

void report_choices(Report& report, const SolverSummary& summary) {
  if (!summary.reason.empty()) {
    Report::Records attempts;
    for (const auto& [preconditioner, ending, iterations, seconds] : summary.attempts) {
      const std::string name(to_string(preconditioner));
      attempts.push_back({{"method", "cg"},
                          {"preconditioner", name},
                          {"ending", ending},
                          {"iterations", iterations},
                          {"seconds", seconds}});
      report.line("tried",
                  fmt::format("{} for {} and {:.3g} s: {}", name, counted(iterations, "iteration"), seconds, ending));
    }
    report.field("reason", summary.reason);
    report.field("attempts", attempts);
    report.line("chosen", fmt::format("{}, since {}", to_string(summary.preconditioner), summary.reason));
  }
  if (summary.levels.empty()) return;
  std::vector<Index> rows;
  std::vector<std::string> sizes;
  for (const MultigridLevel& level : summary.levels) sizes.push_back(std::to_string(rows.emplace_back(level.rows)));
  report.field("levels", std::ssize(rows));
  report.field("level_rows", rows);
  report.field("operator_complexity", operator_complexity(summary.levels));
  report.line("multigrid", fmt::format("{} of {} rows; operator complexity {:.2f}", counted(std::ssize(rows), "level"),
                                       format_list(sizes), operator_complexity(summary.levels)));
}

void report_solve(SolverJob& solver, const SolverSummary& summary, const SolveResult& result, Index entries,
                  double flops_each, double seconds_each) {
  Report& report = solver.job.report();
  const Preconditioner preconditioner = summary.preconditioner;
  const std::string_view variant = to_string(solver.options.variant);
  const double rate = summary.bytes_per_iteration / seconds_each;
  report.field("nonzeros", entries);
  report.field("storage", summary.storage);
  report.field("preconditioner", std::string(to_string(preconditioner)));
  report.field("ordering", std::string(to_string(summary.ordering)));
  report.field("variant", std::string(variant));
  report.field("gflops", flops_each / seconds_each / 1e9);
  report.field("bytes_per_second", rate);
  if (preconditioner == Preconditioner::ic0) report.field("diagonal_shift", summary.diagonal_shift);
  if (summary.stayed_in_single) {
    report.field("mixed_precision", *summary.stayed_in_single ? "used" : "fell_back");
    report.line("precision", *summary.stayed_in_single ? "mixed" : "single fell short, so it went on in double");
  }
  if (summary.storage.empty() && solver.rows() > 0) return;

  const std::string shift =
      summary.diagonal_shift > 0 ? fmt::format(" (diagonal shifted by {:g} of itself)", summary.diagonal_shift) : "";
  report.line("method", fmt::format("{}, preconditioner {}{}, A as {}{}", variant, to_string(preconditioner), shift,
                                    summary.storage, summary.ordering == Ordering::rcm ? ", renumbered" : ""));
  report_choices(report, summary);
  if (result.iterations > 0) {
    report.line("iterations", fmt::format("{}{}, {:.3g} ms each, moving {:.3g} GB/s", result.iterations,
                                          result.restarts > 0 ? " with " + counted(result.restarts, "restart") : "",
                                          1e3 * seconds_each, rate / 1e9));
  }
  if (!std::isnan(result.relative_residual)) {
    report.line("residual", fmt::format("{:.2e}, relative to b and recomputed", result.relative_residual));
  }
  if (!std::isnan(result.condition_estimate)) {
    report.line("condition", fmt::format("at least {:.3g}, after preconditioning", result.condition_estimate));
  }
}

/// By counts, so that it is the same on any machine: about a quarter of a second, and twice what multigrid would take.
bool was_slow(Index iterations, Index entries) {
  return iterations >= 300 && static_cast<double>(iterations) * static_cast<double>(entries) >= 5e8;
}

/// set_up(solver) makes the solver.
template <Scalar T, class AnyMatrix, class SetUp>
int solve_with(SolverJob& solver, Preconditioner preconditioner, const AnyMatrix& a, Index entries, SetUp set_up) {
  Job& job = solver.job;
  SolverJob::Vectors<T> vectors = solver.load_vectors<T>();
  std::optional<Solver<T>> cg;
  set_up(cg);
  job.report().line("cg", fmt::format("{0}x{0}, {1}, {2}, {3}", solver.rows(),
                                      solver.a.is_sparse() ? counted(entries, "nonzero") : "dense",
                                      name_of(scalar_type<T>), counted(solver.columns(), "right-hand side")));

  SolveResult result;
  const double seconds = solver.measure(vectors.x, [&] { result = cg->solve(vectors.b, vectors.x); });
  const Index iterated = solver.iterations_run();
  const auto flops = static_cast<double>((is_complex<T> ? 8 : 2) * entries + 12 * parts<T> * solver.rows());
  report_solve(solver, cg->summary(), result, entries, flops,
               iterated > 0 ? seconds / static_cast<double>(iterated) : HUGE_VAL);
  if (solver.a.is_sparse() && preconditioner == Preconditioner::jacobi && result.status == Status::converged &&
      was_slow(result.iterations, entries)) {
    job.report().line("hint", "that was many iterations; --preconditioner auto may be much faster");
  }
  return solver.finish(result, vectors.x, [&](double rtol, bool scaled) {
    return check_solution(a, vectors.b, vectors.x, rtol, solver.options.atol, scaled);
  });
}

template <Scalar T>
int solve_dense(SolverJob& solver, Preconditioner preconditioner) {
  Job& job = solver.job;
  const Index n = solver.rows();
  solver.lay_out_dense(plan_cg<T>(job.runtime(), n, solver.columns(), job.wished_layout(), preconditioner));
  Matrix<T> a = solver.a.allocate<T>(solver.layout());
  job.phase("load", [&] { solver.a.load_into(a); });
  return solve_with<T>(solver, preconditioner, a, n * n, [&](std::optional<Solver<T>>& cg) {
    job.phase("setup", [&] { cg.emplace(a, solver.follow(true), preconditioner); });
  });
}

template <Scalar T>
int solve_sparse(SolverJob& solver, Preconditioner preconditioner, const MultigridOperands& operands) {
  const SparseMatrix<T> a = solver.load_sparse<T>();
  return solve_with<T>(solver, preconditioner, a, a.nonzeros(), [&](std::optional<Solver<T>>& cg) {
    operands.with_loaded<T>(solver.job, [&](const MultigridOptions<T>& multigrid) {
      solver.job.phase("setup", [&] { cg.emplace(a, solver.follow(true), preconditioner, multigrid); });
    });
  });
}

int run_cg(const Options& options) {
  using enum CgVariant;
  using enum Preconditioner;
  SolveOptions limits = solve_options(options);
  limits.variant = options.choice("variant", by_name({classic, single_reduction, pipelined})).value_or(classic);
  limits.mixed_precision = options.flag("mixed-precision");
  const Preconditioner preconditioner =
      options.choice("preconditioner", by_name({automatic, none, jacobi, sgs, ic0, amg})).value_or(jacobi);
  limits.reorder = options.choice("reorder", by_name({Ordering::automatic, Ordering::none, Ordering::rcm}))
                       .value_or(Ordering::automatic);
  SolverJob solver(options, limits, true);
  const MultigridOperands operands(options, solver, preconditioner);
  return visit_scalar(solver.choose_type(), [&](auto zero) {
    using T = decltype(zero);
    return solver.a.is_sparse() ? solve_sparse<T>(solver, preconditioner, operands)
                                : solve_dense<T>(solver, preconditioner);
  });
}

}  // namespace

Command cg_command() {
  return {
      "cg",
      {"A", "[b]"},
      "Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.\n"
      "A may be dense or sparse. b defaults to ones; each of its columns gives a solution.",
      "startile cg a.mtx b.csv -o x.npy --preconditioner auto",
      with_solver_options(
          "b - A x", "b",
          {{"preconditioner", "NAME", "auto, none, jacobi (default), sgs, ic0 or amg"},
           {"coordinates", "FILE", "for multigrid: a row for each node of the mesh, whose unknowns are consecutive"},
           {"block-size", "N", "for multigrid: the unknowns of each node"},
           {"near-null-space", "FILE", "for multigrid: columns that A maps to almost zero"},
           {"reorder", "NAME", "auto (default), none or rcm"},
           {"variant", "NAME", "classic (default), single-reduction or pipelined"},
           {"mixed-precision", "", "iterate on a copy of A in single precision, and correct in double"}}),
      run_cg};
}

}  // namespace startile::detail
