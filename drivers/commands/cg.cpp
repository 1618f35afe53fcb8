#include "drivers/commands/solver.hpp"

namespace startile::detail {
namespace {

template <class Choice>
std::vector<std::pair<std::string, Choice>> by_name(std::initializer_list<Choice> choices) {
  std::vector<std::pair<std::string, Choice>> named;
  for (const Choice choice : choices) named.emplace_back(to_string(choice), choice);
  return named;
}

void report_solve(SolverJob& solver, Preconditioner preconditioner, const SolverSummary& summary,
                  const SolveResult& result, Index entries, double flops_each, double seconds_each) {
  Report& report = solver.job.report();
  const std::string_view variant = to_string(solver.options.variant);
  const double rate = summary.bytes_per_iteration / seconds_each;
  report.field("nonzeros", entries);
  report.field("storage", summary.storage);
  report.field("preconditioner", std::string(to_string(preconditioner)));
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
  report.line("method", fmt::format("{}, preconditioner {}{}, A as {}", variant, to_string(preconditioner), shift,
                                    summary.storage));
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

template <Scalar T, class AnyMatrix>
int solve_with(SolverJob& solver, Preconditioner preconditioner, const AnyMatrix& a, Index entries) {
  Job& job = solver.job;
  SolverJob::Vectors<T> vectors = solver.load_vectors<T>();
  std::optional<Solver<T>> cg;
  job.phase("setup", [&] { cg.emplace(a, solver.follow(true), preconditioner); });
  job.report().line("cg", fmt::format("{0}x{0}, {1}, {2}, {3}", solver.rows(),
                                      solver.a.is_sparse() ? counted(entries, "nonzero") : "dense",
                                      name_of(scalar_type<T>), counted(solver.columns(), "right-hand side")));

  SolveResult result;
  const double seconds = solver.measure(vectors.x, [&] { result = cg->solve(vectors.b, vectors.x); });
  const Index iterated = solver.iterations_run();
  const auto flops = static_cast<double>((is_complex<T> ? 8 : 2) * entries + 12 * parts<T> * solver.rows());
  report_solve(solver, preconditioner, cg->summary(), result, entries, flops,
               iterated > 0 ? seconds / static_cast<double>(iterated) : HUGE_VAL);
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
  return solve_with<T>(solver, preconditioner, a, n * n);
}

template <Scalar T>
int solve_sparse(SolverJob& solver, Preconditioner preconditioner) {
  const SparseMatrix<T> a = solver.load_sparse<T>();
  return solve_with<T>(solver, preconditioner, a, a.nonzeros());
}

int run_cg(const Options& options) {
  using enum CgVariant;
  using enum Preconditioner;
  SolveOptions limits = solve_options(options);
  limits.variant = options.choice("variant", by_name({classic, single_reduction, pipelined})).value_or(classic);
  limits.mixed_precision = options.flag("mixed-precision");
  const Preconditioner preconditioner =
      options.choice("preconditioner", by_name({none, jacobi, sgs, ic0})).value_or(jacobi);
  SolverJob solver(options, limits, true);
  return visit_scalar(solver.choose_type(), [&](auto zero) {
    using T = decltype(zero);
    return solver.a.is_sparse() ? solve_sparse<T>(solver, preconditioner) : solve_dense<T>(solver, preconditioner);
  });
}

}  // namespace

Command cg_command() {
  return {"cg",
          {"A", "[b]"},
          "Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.\n"
          "A may be dense or sparse. b defaults to ones; each of its columns gives a solution.",
          "startile cg a.mtx b.csv -o x.npy --rtol 1e-10",
          with_solver_options(
              "b - A x", "b",
              {{"preconditioner", "NAME", "none, jacobi (default), sgs or ic0"},
               {"variant", "NAME", "classic (default), single-reduction or pipelined"},
               {"mixed-precision", "", "iterate on a copy of A in single precision, and correct in double"}}),
          run_cg};
}

}  // namespace startile::detail
