#include "drivers/commands/linear_system.hpp"

#include "data/io/output_file.hpp"
#include "drivers/commands/multigrid_options.hpp"
#include "drivers/report/saved_files.hpp"

namespace startile::detail {
namespace {

/// "gmres with ilu0".
std::string describe(Method method, Preconditioner preconditioner) {
  return preconditioner == Preconditioner::none
             ? std::string(to_string(method))
             : fmt::format("{} with {}", to_string(method), to_string(preconditioner));
}

/// With `always`, the fields are there even if nothing was left to choose.
void report_choices(Report& report, const SolverSummary& summary, bool always) {
  Report::Records attempts;
  for (const auto& [method, preconditioner, ending, iterations, seconds] : summary.attempts) {
    attempts.push_back({{"method", std::string(to_string(method))},
                        {"preconditioner", std::string(to_string(preconditioner))},
                        {"ending", ending},
                        {"iterations", iterations},
                        {"seconds", seconds}});
    report.line("tried",
                fmt::format("{} for {}{:.3g} s: {}", describe(method, preconditioner),
                            iterations > 0 ? counted(iterations, "iteration") + " and " : "", seconds, ending));
  }
  if (always || !summary.reason.empty()) {
    report.field("reason", !summary.reason.empty()   ? summary.reason
                           : summary.storage.empty() ? "A was refused"
                                                     : "it was asked for");
    report.field("attempts", attempts);
  }
  if (!summary.reason.empty())
    report.line("chosen",
                fmt::format("{}, since {}", describe(summary.method, summary.preconditioner), summary.reason));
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

bool factors_densely(Method method) {
  return method == Method::cholesky || method == Method::lu || method == Method::qr;
}

void report_factors(Report& report, const SolverSummary& summary, const SolveResult& result, Index order) {
  if (!std::isnan(result.condition_estimate))
    report.line("condition", fmt::format("about {:.2g}, with rows and columns scaled", result.condition_estimate));
  if (summary.rank) report.field("rank", *summary.rank);
  if (summary.rank.value_or(order) < order) report.line("rank", fmt::format("{} of {}", *summary.rank, order));
}

void report_determinant(Report& report, const SolverSummary& summary) {
  if (!summary.log_determinant) return;
  report.field("log_determinant", *summary.log_determinant);
  if (summary.determinant_sign.imag() == 0) report.field("determinant_sign", summary.determinant_sign.real());
  report.line("log |det|", fmt::format("{:.12g}", *summary.log_determinant));
}

void report_solve(SolverJob& solver, const SolverSummary& summary, const SolveResult& result, Index entries,
                  double flops_each, double seconds_each, bool is_cg) {
  Report& report = solver.job.report();
  const Preconditioner preconditioner = summary.preconditioner;
  const std::string_view variant = to_string(solver.options.variant);
  const double rate = summary.bytes_per_iteration / seconds_each;
  report.field("nonzeros", entries);
  report.field("storage", summary.storage);
  report.field("method", std::string(to_string(summary.method)));
  report.field("preconditioner", std::string(to_string(preconditioner)));
  report.field("ordering", std::string(to_string(summary.ordering)));
  if (summary.method == Method::cg) report.field("variant", std::string(variant));
  if (summary.method == Method::gmres) report.field("restart", solver.options.restart);
  const bool iterates = summary.method != Method::direct && !factors_densely(summary.method);
  report.field("gflops", iterates ? flops_each / seconds_each / 1e9 : NAN);
  report.field("bytes_per_second", iterates ? rate : NAN);
  if (summary.residual_norm) report.field("residual_norm", *summary.residual_norm);
  if (preconditioner == Preconditioner::ic0) report.field("diagonal_shift", summary.diagonal_shift);
  if (summary.stayed_in_single) {
    report.field("mixed_precision", *summary.stayed_in_single ? "used" : "fell_back");
    report.line("precision", *summary.stayed_in_single ? "mixed" : "single fell short, so it went on in double");
  }
  if (summary.storage.empty() && solver.rows() > 0) return report_choices(report, summary, !is_cg);

  const std::string shift =
      summary.diagonal_shift > 0 ? fmt::format(" (diagonal shifted by {:g} of itself)", summary.diagonal_shift) : "";
  report.line("method", fmt::format("{}, preconditioner {}{}, A as {}{}", is_cg ? variant : to_string(summary.method),
                                    to_string(preconditioner), shift, summary.storage,
                                    summary.ordering == Ordering::rcm ? ", renumbered" : ""));
  report_choices(report, summary, !is_cg);
  if (result.iterations > 0 && iterates) {
    report.line("iterations", fmt::format("{}{}, {:.3g} ms each, moving {:.3g} GB/s", result.iterations,
                                          result.restarts > 0 ? " with " + counted(result.restarts, "restart") : "",
                                          1e3 * seconds_each, rate / 1e9));
  }
  if (!std::isnan(result.relative_residual)) {
    report.line("residual", fmt::format("{:.2e}{}", result.relative_residual,
                                        summary.is_fit ? " of the normal equations, relative and recomputed"
                                                       : ", relative to b and recomputed"));
    if (summary.residual_norm) report.line("|b - A x|", fmt::format("{:.10g}", *summary.residual_norm));
  }
  if (factors_densely(summary.method)) {
    report_factors(report, summary, result, std::min(solver.rows(), solver.unknowns()));
  } else if (!std::isnan(result.condition_estimate)) {
    report.line("condition", fmt::format("at least {:.3g}, after preconditioning", result.condition_estimate));
  }
  report_determinant(report, summary);
}

/// By counts, so that it is the same on any machine: about a quarter of a second, and twice what multigrid would take.
bool was_slow(Index iterations, Index entries) {
  return iterations >= 300 && static_cast<double>(iterations) * static_cast<double>(entries) >= 5e8;
}

/// set_up(solver) makes the solver.
template <Scalar T, class AnyMatrix, class SetUp>
int solve_with(SolverJob& solver, const Options& options, Preconditioner preconditioner, const AnyMatrix& a,
               Index entries, SetUp set_up) {
  Job& job = solver.job;
  const std::string& command = options.command();
  const std::optional<std::string> factor_file = options.text("save-factors");
  if (factor_file) const OutputFile trial(job.runtime().context()->world(), *factor_file);
  SolverJob::Vectors<T> vectors = solver.load_vectors<T>();
  std::optional<Solver<T>> made;
  set_up(made);
  job.report().line(command, fmt::format("{}x{}, {}, {}, {}", solver.rows(), solver.unknowns(),
                                         solver.a.is_sparse() ? counted(entries, "nonzero") : "dense",
                                         name_of(scalar_type<T>), counted(solver.columns(), "right-hand side")));

  SolveResult result;
  const double seconds = solver.measure(vectors.x, [&] { result = made->solve(vectors.b, vectors.x); });
  const Index iterated = solver.iterations_run();
  const SolverSummary summary = made->summary();
  const int products = summary.method == Method::bicgstab || summary.method == Method::cgls ? 2 : 1;
  const Index per_row = summary.method == Method::gmres ? 3 * solver.options.restart : 12;
  const auto flops =
      static_cast<double>(products * ((is_complex<T> ? 8 : 2) * entries + per_row * parts<T> * solver.rows()));
  report_solve(solver, summary, result, entries, flops,
               iterated > 0 ? seconds / static_cast<double>(iterated) : HUGE_VAL, command == "cg");
  if (factor_file && has_solution(result.status)) {
    job.phase("save_factors", [&] { made->save_factors(*factor_file); });
    saved_files().push_back(*factor_file);
    job.report().line("factors", "saved in " + *factor_file);
  }
  made.reset();
  if (solver.a.is_sparse() && preconditioner == Preconditioner::jacobi && result.status == Status::converged &&
      summary.method == Method::cg && was_slow(result.iterations, entries)) {
    job.report().line("hint", "that was many iterations; --preconditioner auto may be much faster");
  }
  const std::function<CheckResult(double, bool)> check = [&](double rtol, bool scaled) {
    const double atol = solver.options.atol;
    if (summary.is_fit) return check_least_squares(a, vectors.b, vectors.x, 0, rtol, atol, scaled);
    if (summary.method != Method::cg && scaled) return check_general_solution(a, vectors.b, vectors.x, rtol, atol);
    return check_solution(a, vectors.b, vectors.x, rtol, atol, scaled);
  };
  return solver.finish(result, vectors.x, check, factors_densely(summary.method) ? "step" : "iteration");
}

template <Scalar T>
int solve_dense(SolverJob& solver, const Options& options, Preconditioner preconditioner) {
  Job& job = solver.job;
  const Index n = solver.rows();
  const Method method = solver.options.method;
  Layout wish = job.wished_layout();
  std::optional<SavedFactors> saved;
  if (const auto path = options.text("factors")) job.phase("load", [&] { saved.emplace(job.runtime(), *path); });
  if (saved && wish.tile == 0) wish.tile = saved->tile();
  if (factors_densely(method) || (method == Method::automatic && preconditioner == Preconditioner::automatic)) {
    solver.lay_out_dense(plan_factors<T>(job.runtime(), n, solver.unknowns(), solver.columns(), wish, method));
  } else if (method == Method::cgls || n != solver.unknowns()) {
    solver.lay_out_dense(plan_cgls<T>(job.runtime(), n, solver.unknowns(), solver.columns(), wish));
  } else {
    solver.lay_out_dense(plan_cg<T>(job.runtime(), n, solver.columns(), wish, preconditioner));
  }
  Matrix<T> a = solver.a.allocate<T>(solver.layout());
  job.phase("load", [&] { solver.a.load_into(a); });
  return solve_with<T>(solver, options, preconditioner, a, n * solver.unknowns(), [&](std::optional<Solver<T>>& made) {
    job.phase("setup", [&] {
      saved ? made.emplace(a, *saved, solver.follow(true)) : made.emplace(a, solver.follow(true), preconditioner);
    });
  });
}

template <Scalar T>
int solve_sparse(SolverJob& solver, const Options& options, Preconditioner preconditioner,
                 const MultigridOperands& operands) {
  const SparseMatrix<T> a = solver.load_sparse<T>();
  return solve_with<T>(solver, options, preconditioner, a, a.nonzeros(), [&](std::optional<Solver<T>>& made) {
    operands.with_loaded<T>(solver.job, [&](const MultigridOptions<T>& multigrid) {
      solver.job.phase("setup", [&] { made.emplace(a, solver.follow(true), preconditioner, multigrid); });
    });
  });
}

}  // namespace

std::vector<OptionSpec> with_system_options(std::vector<OptionSpec> own) {
  own.insert(own.end(),
             {{"coordinates", "FILE", "for multigrid: a row for each node of the mesh, whose unknowns are consecutive"},
              {"block-size", "N", "for multigrid: the unknowns of each node"},
              {"near-null-space", "FILE", "for multigrid: columns that A maps to almost zero"},
              {"reorder", "NAME", "auto (default), none or rcm"},
              {"variant", "NAME", "of CG: classic (default), single-reduction or pipelined"},
              {"mixed-precision", "", "work on a copy of A in single precision, and correct in double"}});
  return with_solver_options("b - A x", "b", std::move(own));
}

int solve_system(const Options& options, SolveOptions limits, Preconditioner preconditioner) {
  using enum CgVariant;
  limits.variant = options.choice("variant", by_name({classic, single_reduction, pipelined})).value_or(classic);
  limits.mixed_precision = options.flag("mixed-precision");
  limits.reorder = options.choice("reorder", by_name({Ordering::automatic, Ordering::none, Ordering::rcm}))
                       .value_or(Ordering::automatic);
  const Method method = limits.method;
  const bool needs_factors = options.text("factors") || options.text("save-factors");
  if (needs_factors &&
      ((method != Method::automatic && !factors_densely(method)) || preconditioner != Preconditioner::automatic))
    refuse("--factors and --save-factors go with the methods auto, cholesky, lu and qr, and with no preconditioner");
  SolverJob solver(options, limits, method != Method::automatic && method != Method::cgls && method != Method::qr);
  solver.options.right_hand_sides = solver.columns();
  const MultigridOperands operands(options, solver, preconditioner);
  return visit_scalar(solver.choose_type(), [&](auto zero) {
    using T = decltype(zero);
    return solver.a.is_sparse() && !factors_densely(method) && !needs_factors
               ? solve_sparse<T>(solver, options, preconditioner, operands)
               : solve_dense<T>(solver, options, preconditioner);
  });
}

}  // namespace startile::detail
